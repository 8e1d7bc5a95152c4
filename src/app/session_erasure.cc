// Session's commands that take a file of erasure requests.

#include <algorithm>
#include <ranges>

#include "app/workspace.h"
#include "base/text.h"

namespace lakesweep {

// Requests whose values all convert, and the tables to take them to.
struct Session::Requests {
  struct Stop {
    Target target;
    // As for RunPass.
    std::optional<Properties> assumed;
  };

  RequestList list;
  std::vector<Stop> stops;
};

Session::Requests Session::PrepareRequests(const std::vector<std::string>& tables,
                                           const RequestOptions& options, PassMode mode) {
  std::optional<retention::File> file;
  if (options.retention) file = retention::File::Read(store_, Location::Parse(*options.retention));
  Requests requests{ReadRequests(options, file ? &*file : nullptr, Workspace(*this).context)};
  if (options.retention) {
    const Survey survey = mode == PassMode::kDryRun
                              ? SurveyLake(*options.retention)
                              : Survey{.plans = ApplyRetention(*options.retention)};
    for (const auto& [i, plan] : std::views::enumerate(survey.plans)) {
      Requests::Stop& stop = requests.stops.emplace_back(Target::At(plan.address));
      // It may lack a hold.
      if (plan.error)
        stop.target.locate = [error = *plan.error]() -> Location { throw Error(error); };
      if (mode == PassMode::kDryRun) stop.assumed = survey.properties[i];
    }
  } else {
    for (Target& target : ToTargets(tables, &Home::ListKnown))
      requests.stops.push_back({std::move(target)});
  }
  if (requests.stops.empty()) throw BadUsage("INVALID_USAGE", "The home knows no table. Name one.");
  RequireRequestsFit(requests);
  return requests;
}

void Session::RequireRequestsFit(Requests& requests) {
  RequestList& list = requests.list;
  std::vector<bool> fits(list.subjects.size());
  bool has_seen_all = true;
  for (const auto& [i, stop] : std::views::enumerate(requests.stops)) {
    Workspace(*this).context.Progress("Checking tables", i, requests.stops.size());
    std::unique_ptr<Table> table;
    try {
      table = catalog_.Open(stop.target.locate());
      const Subjects subjects(list, *table);
      for (size_t j = 0; j < fits.size(); ++j) fits[j] = fits[j] || subjects.Compares(j);
    } catch (const std::exception& exception) {
      // Any other failure is that table's, and is reported in its turn.
      if (table && AsError(exception).kind() == ErrorKind::kUsage) throw;
      has_seen_all = false;
    }
  }
  reporter_.Progress("Checking tables", 1, 1);
  for (const auto& [subject, is_used] : std::views::zip(list.subjects, fits)) {
    if (is_used) continue;
    const std::string problem =
        Format("No table has a column to compare the field {} with.", subject.name);
    if (has_seen_all)
      throw BadUsage("INVALID_REQUEST", "{} Name its columns, as in {}=customer_id.", problem,
                     subject.name);
    reporter_.Warn(problem + " One that failed may have it.");
  }
  if (const int64_t empty = std::ranges::count(list.FindEmpty(), true); empty > 0)
    reporter_.Warn(Format("No value to look for is given by {}.", Count(empty, "request")));
}

ErasureResult Session::Erase(const std::vector<std::string>& tables, const RequestOptions& options,
                             PassMode mode) {
  Requests requests = PrepareRequests(tables, options, mode);
  std::vector<ErasedTable> erased;
  ErasureResult result;
  for (Requests::Stop& stop : requests.stops) {
    ErasedTable& done = erased.emplace_back();
    done.pass = RunStepsOn(stop.target, kEraseStep, mode, [&](Table& table, StepReport& /*whole*/) {
      if (Subjects(requests.list, table).columns().empty()) return std::vector<StepReport>();
      const Workspace work(*this);
      Erasure erasure = lakesweep::Erase(table, requests.list, mode, work.context, stop.assumed);
      done.shares = std::move(erasure.shares);
      done.gone_by = erasure.gone_by;
      done.is_pinned = erasure.is_pinned;
      return erasure.steps;
    });
    if (done.pass.steps.empty()) continue;
    for (StepReport& step : done.pass.steps) {
      step.requests = std::ssize(requests.list.ids);
      // A path may name a subject.
      if (step.error)
        step.error = Error(step.error->kind(), step.error->error_class(),
                           WithoutPartitionValues(step.error->what()));
    }
    result.passes.push_back(done.pass);
    if (mode == PassMode::kExecute) RecordSteps(done.pass, [](Home&) {});
    if (mode == PassMode::kExecute && done.gone_by)
      reporter_.Note(
          Format("{}: erased {}.", done.pass.table, Count(done.pass.steps[0].rows, "row")));
    if (*stop_ && !done.pass.errors().empty()) break;
  }
  if (mode == PassMode::kExecute && std::ranges::any_of(erased, [](auto& table) {
        return !table.shares.empty() && table.gone_by && !table.is_pinned;
      }))
    reporter_.Note(
        "The bytes stay in storage until `lakesweep run` takes the table on or after gone_by.");
  result.rows = ToResult(requests.list, erased, mode);
  return result;
}

RequestVerdicts Session::VerifyRequests(const std::vector<std::string>& tables,
                                        const RequestOptions& options, const VerifyOptions& how) {
  if (how.where)
    throw BadUsage("INVALID_USAGE", "Give a condition or a file of requests, not both.");
  const ReceiptFolder receipts(store_, how.receipts, how.sign);
  Requests requests = PrepareRequests(tables, options, PassMode::kDryRun);
  // An empty result would read as proof.
  if (requests.list.ids.empty())
    throw BadUsage("INVALID_USAGE", "Nothing was checked, since the file has no request.");
  std::vector<CheckedTable> checked;
  for (const Requests::Stop& stop : requests.stops) {
    CheckedTable& table = checked.emplace_back();
    TablePass pass{
        .steps = {{.step = "VERIFY REQUESTS", .requests = std::ssize(requests.list.ids)}}};
    std::optional<Subjects> subjects;
    Measure(store_, clock_, pass.steps[0], [&] {
      table.receipt = VerifyOne(stop.target, how, [&](const Table& open, VerifyRequest& request) {
        pass.address = open.info().address;
        request.subjects = &subjects.emplace(requests.list, open);
        request.where = subjects->rows();
        table.columns = subjects->columns();
        table.is_left_out = table.columns.empty();
      });
    });
    if (pass.steps[0].error) throw Error(*pass.steps[0].error);
    // A table may have had the columns once. Its other troubles are none of the requests' concern.
    std::erase_if(table.receipt.findings, [&](const Finding& finding) {
      return table.is_left_out && finding.requests.empty();
    });
    table.is_left_out = table.is_left_out && table.receipt.findings.empty();
    if (table.is_left_out) continue;
    pass.table = table.receipt.table;
    pass.table_id = table.receipt.table_id;
    pass.steps[0].verdict = ToString(table.receipt.verdict());
    RecordSteps(pass, [](Home&) {});
  }
  return Conclude(requests.list, checked, receipts, Workspace(*this).context);
}

}  // namespace lakesweep
