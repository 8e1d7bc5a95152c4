#include "delta/maintenance/vacuum_audit.h"

#include <ranges>

#include "base/error.h"
#include "delta/commit/transaction.h"
#include "delta/log/commit_reader.h"
#include "table/own_files.h"

namespace lakesweep::delta {
namespace {

// This file replaces the VACUUM START and VACUUM END commits where those are turned off.
constexpr std::string_view kNoticeName = "vacuum-running.json";

Draft AuditDraft(const DeltaLog& log, const VacuumStart& start) {
  const auto millis = [](Duration duration) { return std::to_string(duration.count() / 1000); };
  Draft draft{.operation = "VACUUM START",
              .parameters = {{"retentionCheckEnabled", start.retention_checked ? "true" : "false"},
                             {"defaultRetentionMillis", millis(log.config().FileRetention())}},
              .metrics = {{"numFilesToDelete", start.files}, {"sizeOfDataToDelete", start.bytes}}};
  if (start.requested_retention) {
    draft.parameters["specifiedRetentionMillis"] = millis(*start.requested_retention);
  }
  return draft;
}

Draft AuditDraft(const DeltaLog& /*log*/, const VacuumEnd& end) {
  return {
      .operation = "VACUUM END",
      .parameters = {{"status", end.completed ? "COMPLETED" : "FAILED"}},
      .metrics = {{"numDeletedFiles", end.files}, {"numVacuumedDirectories", end.folders_seen}}};
}

}  // namespace

void CommitAudit(DeltaLog& log, const std::variant<VacuumStart, VacuumEnd>& event,
                 AuditPlace place) {
  const auto draft = [&] {
    Draft audit = std::visit([&](const auto& which) { return AuditDraft(log, which); }, event);
    audit.blind_append = true;
    return audit;
  };
  if (place == AuditPlace::kHistory) return Commit(log, draft, IfDefinitionChanges::kGoOn);
  WriteOwnFile(log.store, OwnFile(log.root(), kNoticeName),
               {{"operation", draft().operation},
                {"operationParameters", draft().parameters},
                {"timestamp", ToMillis(log.clock.Now())}});
}

void RequireNoVacuumOf(ObjectStore& store, const Location& root, int64_t version, Instant now) {
  // A start that is older than this is taken for that of a killed run.
  constexpr std::chrono::days kLongestVacuum(1);
  // A file's removal time is taken some while before its commit.
  constexpr std::chrono::hours kLongestCommit(1);
  const auto later = ListLog(store, root, version + 1).commits;
  if (later.empty()) return;
  // Returns whether `info` is about a vacuum.
  const auto check = [&](const Json& info, Instant time) {
    const Json operation = info.value("operation", Json());
    if (operation != "VACUUM START") return operation == "VACUUM END";
    const Json parameters = info.value("operationParameters", Json::object());
    const Json millis = parameters.value("specifiedRetentionMillis",
                                         parameters.value("defaultRetentionMillis", Json()));
    const auto retention = ParseInterval((JsonText(millis)) + " milliseconds");
    const Instant replaced = later.begin()->second.modified;
    if (replaced - kLongestCommit > time - retention.value_or(Duration(0))) return true;
    throw Retryable("DELTA_VACUUM_IN_PROGRESS",
                    "A VACUUM is under way that may delete the files of version {}. If it was "
                    "killed, a VACUUM with a RETAIN long enough to keep them takes its place.",
                    version);
  };
  for (const auto& [number, commit] : later | std::views::reverse) {
    if (commit.modified < now - kLongestVacuum || check(ReadCommitIfSound(store, root, number)
                                                            .value_or(Actions())
                                                            .commit_info.value_or(Json::object()),
                                                        commit.modified)) {
      break;
    }
  }
  // Check the notice file last, since no commit orders it against ours.
  const Location file = OwnFile(root, kNoticeName);
  try {
    ReadOwnFile(store, file, [&](const Json& notice) {
      const Instant time = FromMillis(notice.value("timestamp", int64_t{0}));
      if (time >= now - kLongestVacuum) check(notice, time);
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    throw Damaged(error.error_class(), "{} Delete it once no VACUUM is running.", error.what());
  }
}

}  // namespace lakesweep::delta
