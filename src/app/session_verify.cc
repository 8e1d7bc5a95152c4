// Session's checks of storage.

#include "app/workspace.h"
#include "home/schedule.h"
#include "ingest/source_paths.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/verify/verify.h"

namespace lakesweep {
namespace {

// Where the rows stand, for the status page's timeline.
Properties DescribeRows(const Receipt& receipt, int64_t rows_deleted) {
  int64_t expired = 0;
  int64_t soft_deleted = 0;
  int64_t removed = 0;
  for (const Finding& finding : receipt.findings) {
    if (finding.place == Place::kLiveFiles) {
      expired += finding.rows;
    } else {
      (finding.place == Place::kDeletionVectors ? soft_deleted : removed) +=
          finding.rows + finding.other_rows;
    }
  }
  Properties metrics;
  metrics["verdict"] = ToString(receipt.verdict());
  if (!receipt.live_rows) return metrics;
  for (const auto& [key, rows] :
       {std::pair("number_of_live_rows", *receipt.live_rows - expired),
        std::pair("number_of_expired_rows", expired),
        std::pair("number_of_soft_deleted_rows", soft_deleted),
        std::pair("number_of_rows_awaiting_vacuum", removed),
        std::pair("number_of_gone_rows",
                  std::max<int64_t>(0, rows_deleted - soft_deleted - removed))}) {
    metrics[key] = std::to_string(rows);
  }
  return metrics;
}

}  // namespace

Receipt Session::VerifyOne(const Target& target, const VerifyOptions& options,
                           const std::function<void(const Table&, VerifyRequest&)>& prepare) {
  Receipt receipt{.table = target.label, .checked = clock_.Now()};
  const Tokens where = Tokenize(options.where.value_or(""));
  if (options.where && where.empty())
    throw BadUsage("INVALID_USAGE", "The erasure request needs a condition, such as user_id = 7.");
  if (options.where) receipt.request = Redact(where);
  try {
    const Location root = target.locate();
    UnlessHomeIsDamaged([&] { receipt.table = catalog_.DisplayName(root); });
    const auto table = catalog_.Open(root);
    Workspace work(*this);
    VerifyRequest request{.every_file = options.every_file};
    if (options.where)
      request.where = std::make_shared<Predicate>(
          work.queries.Compile(where, table->info().layout->schema, "target"));
    request.check_streams = [&](std::set<Location> checkpoints) {
      checkpoints.merge(FindCheckpoints(*table, work.context));
      return ingest::CheckSourcePaths(checkpoints, *table, request.where.get(), request.subjects,
                                      work.context);
    };
    receipt.table_id = table->info().id;
    receipt.version = table->info().version;
    if (prepare) prepare(*table, request);
    lakesweep::Verify(*table, request, work.context, receipt);
  } catch (const std::exception& exception) {
    const Error error = AsError(exception);
    if (*stop_) throw Error(error);
    receipt.findings.push_back(
        Unchecked(WithoutPartitionValues(error.ToString()), "Remove the cause, and check again."));
  }
  return receipt;
}

std::vector<Receipt> Session::Verify(const std::vector<std::string>& tables,
                                     const VerifyOptions& options) {
  const ReceiptFolder folder(store_, options.receipts, options.sign);
  std::vector<Receipt> receipts;
  for (const Target& target : ToTargets(tables, &Home::ListKnown))
    receipts.push_back(Check(target, options));
  // An empty result would read as proof.
  if (receipts.empty()) throw BadUsage("INVALID_USAGE", "Nothing was checked. Name a table.");
  folder.Write(receipts);
  return receipts;
}

Receipt Session::Check(const Target& target, const VerifyOptions& options,
                       const std::optional<Finding>& also, const std::string& requested_by) {
  Home& home = catalog_.home();
  std::optional<TableState> before;
  try {
    if (!options.where) before = Schedule(home).Read(target.locate());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the check says what is wrong.
  }
  const auto observe = [&](const Table* table, const std::string& error) {
    return before ? Observe(before->table, {table, error, {before->changes}, /*is_thorough=*/true})
                  : std::nullopt;
  };
  Receipt receipt;
  bool was_opened = false;
  std::optional<int64_t> changes;
  StepReport step{"VERIFY"};
  Measure(store_, clock_, step, [&] {
    receipt = VerifyOne(target, options, [&](const Table& table, VerifyRequest& /*request*/) {
      was_opened = true;
      changes = observe(&table, "");
    });
  });
  if (step.error) throw Error(*step.error);
  if (!was_opened) changes = observe(nullptr, receipt.findings.at(0).reason);
  if (also) receipt.findings.push_back(*also);
  if (!changes) return receipt;

  // A table that others write to all day should not keep a worker checking it.
  constexpr int kRestPerCheck = 20;
  const Duration rest =
      std::max<Duration>(std::chrono::minutes(5), kRestPerCheck * (step.ended - step.started));
  const Location& address = before.value().table;
  const TableState state = Schedule(home).Read(address);
  const Duration interval(state.facts.value_or(TableFacts()).interval_micros);
  TablePass pass{receipt.table, {step}, address, receipt.table_id};
  pass.metrics = DescribeRows(receipt, state.rows_deleted);
  if (!requested_by.empty()) pass.metrics[kRequestedBy] = requested_by;
  RecordSteps(pass, [&](Home& /*home*/) {
    Schedule(home).Record(
        address, receipt,
        {*changes, step.ended + (interval > Duration(0) ? interval : kDefaultPassInterval),
         step.ended + rest});
  });
  return receipt;
}

Receipt Session::RunScheduledVerify(const Location& table) { return Check(Target::At(table), {}); }

}  // namespace lakesweep
