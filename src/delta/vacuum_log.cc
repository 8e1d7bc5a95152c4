#include "delta/vacuum_log.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "delta/commit_reader.h"
#include "delta/deletion_vector.h"
#include "delta/partition_values.h"
#include "delta/transaction.h"
#include "table/own_files.h"

namespace lakesweep::delta {
namespace {

using State = LedgerEntry::State;

// Spark keeps its place in the same file, with the same meaning.
constexpr std::string_view kMarkerName = "_last_vacuum_info";
constexpr std::string_view kMarkerKey = "latestCommitVersionOutsideOfRetentionWindow";

// Stands in for the audit commits where those are off.
constexpr std::string_view kNoticeName = "vacuum-running.json";

class LedgerBuilder {
 public:
  LedgerBuilder(const DeltaLog& log, Instant cutoff) : log_(log), cutoff_(cutoff) {}

  void Record(const FileAction& action, LedgerEntry entry) {
    if (const std::string key = log_.snapshot.KeyOf(action); Snapshot::IsOwnPath(key))
      return Claim(key, entry);
    Record(log_.root().ResolveUri(action.path), entry);
    if (!action.vector) return;
    if (const auto file = VectorFile(log_.root(), *action.vector)) Record(*file, entry);
  }

  FileLedger ledger;

 private:
  void Claim(std::string key, LedgerEntry entry) {
    LedgerEntry& known = ledger.files.try_emplace(std::move(key), entry).first->second;
    known = std::max(known, entry);
  }

  void Record(Location file, LedgerEntry entry) {
    // An absolute path may still lead into the root, through a link.
    if (!file.RelativeTo(log_.root())) file = CanonicalFolder(file.Parent()).Child(file.name());
    if (const auto key = file.RelativeTo(log_.root())) {
      Claim(std::string(*key), entry);
    } else if (entry.state == State::kLive || entry.since > cutoff_) {
      ledger.borrowed.push_back(std::move(file));
    }
  }

  const Location& CanonicalFolder(const Location& folder) {
    const auto known = folders_.find(folder);
    if (known != folders_.end()) return known->second;
    return folders_.emplace(folder, log_.store.Canonical(folder)).first->second;
  }

  const DeltaLog& log_;
  Instant cutoff_;
  std::map<Location, Location> folders_;
};

// Where the run of commits that ends at `version` starts.
int64_t FirstContiguousCommit(const LogListing& listing, int64_t version) {
  while (listing.commits.contains(version)) --version;
  return version + 1;
}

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

HiddenNames HiddenNamesOf(const TableConfig& config) {
  HiddenNames names{.visible_prefixes = {"_delta_index", "_change_data"}};
  for (const Field& column : config.partition_columns) {
    names.visible_prefixes.push_back(EscapeFolderName(column.stored_name) + "=");
  }
  if (config.HasUniform()) names.also_hidden.emplace_back("metadata");
  return names;
}

std::optional<FileLedger> ReadLedger(const DeltaLog& log, Instant cutoff, LedgerScope scope) {
  const Snapshot& snapshot = log.snapshot;
  const int64_t marker =
      ReadVersionHint(log.store, log.root(), kMarkerName, kMarkerKey).value_or(-1);
  const bool lite = scope == LedgerScope::kSinceLastVacuum;
  // A marker ahead of the log was left by another table in this place.
  const int64_t first = lite && marker <= snapshot.version() ? marker + 1 : 0;
  LogListing listing = ListLog(log.store, log.root(), first);
  listing.commits.erase(listing.commits.upper_bound(snapshot.version()), listing.commits.end());
  const int64_t unbroken = std::max(first, FirstContiguousCommit(listing, snapshot.version()));
  if (lite && unbroken > first) return std::nullopt;

  LedgerBuilder builder(log, cutoff);
  FileLedger& ledger = builder.ledger;
  ledger.version = snapshot.version();
  ledger.settled_from = ledger.settled_to = unbroken - 1;

  for (const auto& [key, remove] : snapshot.tombstones().Read()) {
    builder.Record(remove, {State::kRemoved, FromMillis(remove.time.value_or(0))});
  }
  // Checkpoints drop old tombstones, so the commits are read as well.
  ReadCommits(log.store, log.root(), listing.commits, [&](int64_t version, const Actions& actions) {
    const ObjectInfo& commit = listing.commits.at(version);
    bool settled = ledger.settled_to == version - 1;
    for (const FileAction& file : actions.files) {
      if (file.kind == FileAction::Kind::kAdd) continue;
      const bool removed = file.kind == FileAction::Kind::kRemove;
      const Instant since = removed && file.time ? FromMillis(*file.time) : commit.modified;
      builder.Record(file, {removed ? State::kRemoved : State::kChangeFeed, since});
      settled = settled && since <= cutoff;
    }
    if (settled) ledger.settled_to = version;
  });
  // Without a listing, only a file that the log has also removed can be taken for garbage.
  const auto matters = [&](std::string_view key) {
    if (!lite || !Snapshot::IsOwnPath(key)) return true;
    const bool is_disputed = !ledger.files.empty() && ledger.files.contains(std::string(key));
    ledger.live_left_out += is_disputed ? 0 : 1;
    return is_disputed;
  };
  for (const auto& [key, add] : snapshot.live().Read(matters)) builder.Record(add, {State::kLive});
  if (!lite && unbroken > 0) {
    const auto oldest = listing.commits.find(unbroken);
    ledger.forgotten_until =
        std::min(snapshot.tombstones_since(),
                 oldest == listing.commits.end() ? Instant::max() : oldest->second.modified);
  }
  return std::move(ledger);
}

std::vector<std::string> ReadFilesNamedAfter(const DeltaLog& log, int64_t version) {
  LedgerBuilder builder(log, Instant::max());
  while (++version <= log.snapshot.version()) {
    for (const FileAction& file : ReadActions(log.store, CommitFile(log.root(), version)).files) {
      builder.Record(file, {State::kLive});
    }
  }
  return builder.ledger.files | std::views::keys | std::ranges::to<std::vector>();
}

void CommitAudit(DeltaLog& log, const std::variant<VacuumStart, VacuumEnd>& event,
                 AuditPlace place) {
  const auto draft = [&] {
    Draft audit = std::visit([&](const auto& which) { return AuditDraft(log, which); }, event);
    audit.blind_append = true;
    return audit;
  };
  if (place == AuditPlace::kHistory) return Commit(log, draft);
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
    const auto retention = ParseInterval(
        (millis.is_string() ? millis.get<std::string>() : DumpJson(millis)) + " milliseconds");
    const Instant replaced = later.begin()->second.modified;
    if (replaced - kLongestCommit > time - retention.value_or(Duration(0))) return true;
    throw Retryable("DELTA_VACUUM_IN_PROGRESS",
                    "A VACUUM is under way that may delete the files of version {}. If it was "
                    "killed, a VACUUM with a RETAIN long enough to keep them takes its place.",
                    version);
  };
  for (const auto& [number, commit] : later | std::views::reverse) {
    if (commit.modified < now - kLongestVacuum ||
        check(ReadActions(store, CommitFile(root, number)).commit_info.value_or(Json::object()),
              commit.modified)) {
      break;
    }
  }
  // Last, since no commit orders this against ours.
  if (const auto notice = ReadOwnFile(store, OwnFile(root, kNoticeName))) {
    const Instant time = FromMillis(notice->value("timestamp", int64_t{0}));
    if (time >= now - kLongestVacuum) check(*notice, time);
  }
}

void MarkVacuumed(const DeltaLog& log, int64_t version) {
  if (version < 0 || ReadVersionHint(log.store, log.root(), kMarkerName, kMarkerKey) == version) {
    return;
  }
  log.store.Put(log.root().Child(kLogFolder).Child(kMarkerName),
                DumpJson({{kMarkerKey, version}}) + "\n");
}

}  // namespace lakesweep::delta
