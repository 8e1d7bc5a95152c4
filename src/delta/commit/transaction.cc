#include "delta/commit/transaction.h"

#include <algorithm>

#include "base/error.h"
#include "base/uuid.h"
#include "delta/commit/other_writers.h"
#include "delta/feature_gate.h"
#include "delta/log/commit_reader.h"
#include "delta/log/file_stats.h"
#include "delta/log/history.h"
#include "table/own_properties.h"
#include "table/publish.h"

namespace lakesweep::delta {
namespace {

constexpr int kMaxAttempts = 200;
constexpr const char* kRowTrackingDomain = "delta.rowTracking";

// The protocol and metadata that will be in effect once `actions` are committed.
TableConfig ConfigAfter(const DeltaLog& log, const Actions& actions) {
  if (!actions.protocol && !actions.metadata) return log.config();
  return TableConfig::Parse(actions.protocol.value_or(log.config().protocol.ToJson()),
                            actions.metadata.value_or(log.config().metadata));
}

// PROTOCOL.md, "Writer Requirements for Row Tracking".
void AssignRowIds(const Snapshot& snapshot, Actions& actions) {
  const int64_t old_mark =
      snapshot.DomainSettings(kRowTrackingDomain).value("rowIdHighWaterMark", int64_t{-1});
  const auto rows_of = [](const FileAction& add) {
    const auto rows = FileStats::Parse(add.stats).rows;
    if (!rows) {
      throw Refused("DELTA_ROW_ID_ASSIGNMENT_WITHOUT_STATS",
                    "A file has no row count, so its rows cannot be given ids.");
    }
    return *rows;
  };
  int64_t mark = old_mark;
  for (FileAction& file : actions.files) {
    if (file.kind != FileAction::Kind::kAdd) continue;
    if (!file.default_row_commit_version) file.default_row_commit_version = snapshot.version() + 1;
    if (file.base_row_id) continue;
    file.base_row_id = mark + 1;
    mark += rows_of(file);
  }
  if (mark == old_mark) return;
  actions.domains.push_back({{"domain", kRowTrackingDomain},
                             {"configuration", DumpJson({{"rowIdHighWaterMark", mark}})},
                             {"removed", false}});
}

// PROTOCOL.md, "Writer Requirements for In-Commit Timestamps".
int64_t StampCommit(const DeltaLog& log, Actions& actions) {
  const int64_t previous = log.snapshot.version();
  int64_t stamp = ToMillis(log.clock.Now());
  if (previous < 0) return stamp;
  const auto commit = log.store.Stat(CommitFile(log.root(), previous));
  if (!commit) throw Failed("DELTA_LOG_FILE_NOT_FOUND", "Commit {} is missing.", previous);
  stamp = std::max(stamp, ToMillis(CommitTime(log, previous, *commit)) + 1);
  if (actions.metadata && !log.config().Enabled("inCommitTimestamp", key::kCommitTimestamps)) {
    Json& configuration = (*actions.metadata)["configuration"];
    configuration[key::kTimestampsSinceVersion] = std::to_string(previous + 1);
    configuration[key::kTimestampsSinceTime] = std::to_string(stamp);
  }
  return stamp;
}

Actions Finalize(const DeltaLog& log, Draft draft) {
  Actions& actions = draft.actions;
  const TableConfig rules = ConfigAfter(log, actions);
  rules.protocol.RequireWritable();
  if (log.managed) RequireCatalogCommits(rules);
  // Check the property's old value too: it still covers the commit that unsets it.
  if (BoolProperty(log.config().properties, property::kOtherWritersAreSafe) != true)
    RequireSafeWriters(log, rules);
  const bool changes_data = std::ranges::any_of(actions.files, &FileAction::data_change);
  Json info = {{"timestamp", ToMillis(log.clock.Now())},
               {"operation", draft.operation},
               {"operationParameters", draft.parameters},
               {"operationMetrics", Json::object()},
               {"isolationLevel", changes_data ? "Serializable" : "SnapshotIsolation"},
               {"isBlindAppend", draft.blind_append},
               {"engineInfo", "lakesweep/" LAKESWEEP_VERSION},
               // Makes this commit's bytes unlike any other's.
               {"txnId", Uuid::Random().ToString()}};
  for (const auto& [name, count] : draft.metrics) {
    info["operationMetrics"][name] = std::to_string(count);
  }
  if (log.snapshot.version() >= 0) info["readVersion"] = log.snapshot.version();
  if (rules.AssignsRowIds()) AssignRowIds(log.snapshot, actions);
  if (rules.layout->row_id) info["tags"] = {{"delta.rowTracking.preserved", "true"}};
  if (rules.Enabled("inCommitTimestamp", key::kCommitTimestamps)) {
    info["timestamp"] = info["inCommitTimestamp"] = StampCommit(log, actions);
  }
  info[kActionCountKey] = actions.count();
  actions.commit_info = std::move(info);
  return std::move(actions);
}

}  // namespace

void Commit(DeltaLog& log, const std::function<std::optional<Draft>()>& draft,
            IfDefinitionChanges if_definition_changes) {
  const int64_t definition_version = log.snapshot.definition_version();
  // Only the latest commit: earlier ones are confirmed before anything is deleted or checkpointed.
  log.snapshot.Confirm(log.store, /*latest=*/1);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    // Also on the first attempt: a version that log cleanup has freed must not be taken again.
    log.snapshot.Refresh(log.store);
    if (if_definition_changes == IfDefinitionChanges::kFail &&
        log.snapshot.definition_version() != definition_version) {
      throw Retryable("DELTA_METADATA_CHANGED",
                      "Another writer changed the table's schema, protocol or properties "
                      "meanwhile. Try again.");
    }
    auto drafted = draft();
    if (!drafted) return;
    Actions actions = Finalize(log, *std::move(drafted));
    const std::string bytes = ToJsonLines(actions);
    actions.digest = DigestOf(bytes);
    const int64_t version = log.snapshot.version() + 1;
    if (log.managed ? log.managed->Commit(version, bytes, actions, log.config().metadata)
                    : PublishOnce(log.store, CommitFile(log.root(), version), bytes)) {
      if (log.writers_checked_to == log.snapshot.version()) ++log.writers_checked_to;
      return log.snapshot.Advance(std::move(actions), log.clock.Now());
    }
  }
  throw Retryable("DELTA_MAX_COMMIT_RETRIES_EXCEEDED",
                  "Other writers took the next version {} times in a row. Try again.",
                  kMaxAttempts);
}

}  // namespace lakesweep::delta
