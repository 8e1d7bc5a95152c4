// Session's checks of storage.

#include "app/workspace.h"
#include "home/schedule.h"
#include "ingest/source_paths.h"
#include "lifecycle/verify/verify.h"

namespace lakesweep {
namespace {

// Where the rows stand, for the status page's timeline.
void NoteRowCounts(const Receipt& receipt, int64_t rows_deleted, Properties& metrics) {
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
  metrics["verdict"] = ToString(receipt.verdict());
  if (!receipt.live_rows) return;
  for (const auto& [key, rows] :
       {std::pair("number_of_live_rows", *receipt.live_rows - expired),
        std::pair("number_of_expired_rows", expired),
        std::pair("number_of_soft_deleted_rows", soft_deleted),
        std::pair("number_of_rows_awaiting_vacuum", removed),
        std::pair("number_of_gone_rows",
                  std::max<int64_t>(0, rows_deleted - soft_deleted - removed))}) {
    metrics[key] = std::to_string(rows);
  }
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
    receipts.push_back(VerifyOne(target, options));
  // An empty result would read as proof.
  if (receipts.empty()) throw BadUsage("INVALID_USAGE", "Nothing was checked. Name a table.");
  folder.Write(receipts);
  return receipts;
}

Receipt Session::RunScheduledVerify(const Location& table) {
  Receipt receipt;
  StepReport step{"VERIFY"};
  Measure(store_, clock_, step, [&] { receipt = VerifyOne(Target::At(table), {}); });
  if (step.error) throw Error(*step.error);
  Home& home = catalog_.home();
  Operation operation = ToOperation(step, Settings::Parse(settings_));
  operation.table = table;
  operation.name = catalog_.NameOf(table);
  operation.table_id = receipt.table_id;
  NoteRowCounts(receipt, Schedule(home).Read(table).rows_deleted, operation.metrics);
  home.database().ForWriting().Transact([&] {
    History(home).Add(operation);
    Schedule(home).Record(table, receipt);
  });
  return receipt;
}

}  // namespace lakesweep
