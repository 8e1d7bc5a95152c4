// Session's commands that take a retention file.

#include <algorithm>
#include <set>

#include "app/workspace.h"
#include "base/text.h"
#include "lifecycle/vacuum/clones.h"
#include "retention/difference.h"
#include "sql/property_changes.h"

namespace lakesweep {
namespace {

Error OfTable(const TablePlan& plan, const std::exception& exception) {
  const Error error = AsError(exception);
  return {error.kind(), error.error_class(), Format("{}: {}", plan.table, error.what())};
}

void RequireNoFaults(const std::vector<Error>& faults, Reporter& reporter) {
  constexpr size_t kMostNamed = 20;
  if (faults.empty()) return;
  for (const Error& other : faults | std::views::drop(1) | std::views::take(kMostNamed))
    reporter.Warn(other.ToString());
  throw Error(faults[0].kind(), faults[0].error_class(),
              Format("{} Nothing was changed.", faults[0].what()));
}

// A table may come later, but a slip of the pen is likelier.
void WarnOfUnused(const retention::File& file, std::span<const retention::LakeTable> lake,
                  const std::set<std::string>& used_holds, Reporter& reporter) {
  for (const retention::File::Entry& entry : file.entries) {
    if (std::ranges::none_of(lake,
                             [&](const auto& table) { return table.Matches(entry.match.value); }))
      reporter.Warn(Format("{}, line {}: {} matches no table.", file.location, entry.match.line,
                           entry.match.value));
  }
  for (const auto& [name, hold] : file.holds) {
    if (!used_holds.contains(name))
      reporter.Warn(
          Format("{}, line {}: the hold {} concerns no table.", file.location, hold.line, name));
  }
}

void WarnOfUncovered(std::span<const TablePlan> plans, Reporter& reporter) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> names;
  for (const TablePlan& plan : plans) {
    if (!plan.is_covered) names.push_back(plan.table);
  }
  const int64_t count = std::ssize(names);
  if (count == 0) return;
  names.resize(std::min(names.size(), kMostNamed));
  reporter.Warn(
      Format("No entry covers {}, left out here: {}{}.", Count(count, "table"), Join(names, ", "),
             count > std::ssize(names) ? ", and others that `lakesweep plan` lists" : ""));
}

}  // namespace

Session::Survey Session::SurveyLake(const std::string& path) {
  Survey survey{retention::File::Read(store_, Location::Parse(path))};
  survey.lake = retention::ListLake(survey.file, catalog_, reporter_);
  std::vector<Error> faults;
  std::set<std::string> used_holds;
  for (const retention::LakeTable& place : survey.lake) {
    const Workspace work(*this);
    work.context.RequireRunning();
    work.context.Progress("Checking tables", survey.plans.size(), survey.lake.size());
    TablePlan& plan = survey.plans.emplace_back(catalog_.DisplayName(place.address), place.address,
                                                place.IsCoveredBy(survey.file));
    Properties& properties = survey.properties.emplace_back();
    // A table that is out of order must not hold up the rest of the lake, as a wrong entry does.
    try {
      const auto table = catalog_.Open(place.address);
      table->Require(Access::kAlter);
      auto difference = retention::Difference::Of(survey.file, place, *table, work.scope);
      properties = difference.change.AppliedTo(table->info().properties);
      plan.edits = std::move(difference.edits);
      plan.remarks = std::move(difference.remarks);
      used_holds.insert_range(difference.holds);
    } catch (const retention::Fault& fault) {
      faults.push_back(fault);
    } catch (const std::exception& exception) {
      plan.error = OfTable(plan, exception);
    }
  }
  reporter_.Progress("Checking tables", 1, 1);
  RequireNoFaults(faults, reporter_);
  WarnOfUnused(survey.file, survey.lake, used_holds, reporter_);
  return survey;
}

std::vector<TablePlan> Session::PlanRetention(const std::string& path) {
  Survey survey = SurveyLake(path);
  for (auto [plan, properties] : std::views::zip(survey.plans, survey.properties)) {
    Workspace(*this).context.RequireRunning();
    if (plan.error || !plan.is_covered) continue;
    plan.first_pass = RunPassOn(Target::At(plan.address), PassMode::kDryRun, properties);
    for (const Error& error : plan.first_pass->errors())
      plan.remarks.push_back("the first pass would fail: " +
                             WithoutPartitionValues(error.ToString()));
  }
  return std::move(survey.plans);
}

std::vector<TablePlan> Session::ApplyRetention(const std::string& path) {
  Survey survey = SurveyLake(path);
  const auto enrolled = catalog_.home().ListEnrolled() | std::ranges::to<std::set>();
  for (auto [plan, place] : std::views::zip(survey.plans, survey.lake)) {
    if (plan.error || (plan.edits.empty() && (!plan.is_covered || enrolled.contains(plan.address))))
      continue;
    try {
      Workspace work(*this);
      work.context.RequireRunning();
      // Compared again, since a lake's tables are too many to keep open.
      const auto table = catalog_.Open(plan.address);
      auto difference = retention::Difference::Of(survey.file, place, *table, work.scope);
      // First, since it would take the enrolment from a table that has replaced another.
      Observe(plan.address, {.table = table.get()});
      if (!enrolled.contains(plan.address)) RegisterAsClone(*table, work.context);
      plan.edits = std::move(difference.edits);
      if (!plan.edits.empty()) sql::CommitProperties(*table, difference.change, work.scope);
      // Also without rules, so that the rows that statements delete leave storage.
      if (plan.is_covered) catalog_.home().SetEnrolled(plan.address, true);
      plan.is_applied = true;
      Observe(plan.address, {.table = table.get()});
    } catch (const std::exception& exception) {
      plan.error = OfTable(plan, exception);
    }
  }
  return std::move(survey.plans);
}

std::vector<Session::QueuedPass> Session::QueueRetention(const std::string& path, PassMode mode) {
  Survey survey =
      mode == PassMode::kDryRun ? SurveyLake(path) : Survey{.plans = ApplyRetention(path)};
  WarnOfUncovered(survey.plans, reporter_);
  std::vector<QueuedPass> queue;
  for (const auto& [i, plan] : std::views::enumerate(survey.plans)) {
    if (plan.is_applied && !plan.edits.empty())
      reporter_.Note(
          Format("{}: {}.", plan.table, Count(std::ssize(plan.edits), "change") + " applied"));
    // After an error it may lack a hold, so it gets no pass.
    if (plan.error || plan.is_covered) {
      queue.push_back(
          {{plan.table, Target::At(plan.address).locate},
           mode == PassMode::kDryRun ? std::optional(survey.properties[i]) : std::nullopt,
           plan.error});
    }
  }
  return queue;
}

std::vector<Receipt> Session::VerifyRetention(const std::string& path,
                                              const VerifyOptions& options) {
  const ReceiptFolder folder(store_, options.receipts, options.sign);
  const Survey survey = SurveyLake(path);
  WarnOfUncovered(survey.plans, reporter_);
  std::vector<Receipt> receipts;
  for (const TablePlan& plan : survey.plans) {
    if (!plan.is_covered) continue;
    // Clean under other rules proves nothing about the file's.
    std::optional<Finding> doubt;
    if (!options.where && (!plan.edits.empty() || plan.error)) {
      doubt = Unchecked(
          "The table's rules, holds or properties are not known to be those of the retention file.",
          "Run `lakesweep apply`, and check again.");
    }
    receipts.push_back(Check(Target::At(plan.address), options, doubt));
  }
  if (receipts.empty())
    throw BadUsage("INVALID_USAGE", "Nothing was checked, since the file covers no table.");
  folder.Write(receipts);
  return receipts;
}

}  // namespace lakesweep
