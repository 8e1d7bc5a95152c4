#include "delta/maintenance/vacuum_log.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "delta/log/commit_reader.h"
#include "delta/log/deletion_vector.h"
#include "delta/log/partition_values.h"

namespace lakesweep::delta {
namespace {

using State = LedgerEntry::State;

// Spark records its vacuum progress in the same file, with the same meaning.
constexpr std::string_view kMarkerName = "_last_vacuum_info";
constexpr std::string_view kMarkerKey = "latestCommitVersionOutsideOfRetentionWindow";

class LedgerBuilder {
 public:
  LedgerBuilder(const DeltaLog& log, Instant cutoff) : log_(log), cutoff_(cutoff) {}

  void Record(const FileAction& action, LedgerEntry entry) {
    if (const std::string key = log_.snapshot.KeyOf(action); Snapshot::IsOwnPath(key))
      return ledger.files.Claim(key, entry);
    Record(log_.root().ResolveUri(action.path), entry);
    if (!action.vector) return;
    if (const auto file = VectorFile(log_.root(), *action.vector)) Record(*file, entry);
  }

  // For an entry of the snapshot, whose key the ledger has borrowed.
  void Record(const FileSet::Entry& file, LedgerEntry entry) {
    Snapshot::IsOwnPath(file.key) ? ledger.files.ClaimBorrowed(file.key, entry)
                                  : Record(file.action, entry);
  }

  FileLedger ledger;

 private:
  void Record(Location file, LedgerEntry entry) {
    // An absolute path may still lead into the root, through a symbolic link.
    if (!file.RelativeTo(log_.root())) file = CanonicalFolder(file.Parent()).Child(file.name());
    if (const auto key = file.RelativeTo(log_.root())) {
      ledger.files.Claim(*key, entry);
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
  int64_t unbroken = std::max(first, FirstContiguousCommit(listing, snapshot.version()));
  if (lite && unbroken > first) return std::nullopt;

  LedgerBuilder builder(log, cutoff);
  FileLedger& ledger = builder.ledger;
  ledger.marked_version = ledger.next_mark.version = unbroken - 1;

  ledger.files.Borrow(snapshot.tombstones().keys());
  ledger.files.Borrow(snapshot.live().keys());
  for (const FileSet::Entry& remove : snapshot.tombstones().Read())
    builder.Record(remove, {State::kRemoved, FromMillis(remove.action.time.value_or(0))});
  // Checkpoints drop old tombstones, so the commits are read as well.
  std::set<int64_t> unsettled;
  const auto record = [&](int64_t version, const Actions& actions) {
    for (const FileAction& file : actions.files) {
      if (file.kind == FileAction::Kind::kAdd) continue;
      const bool removed = file.kind == FileAction::Kind::kRemove;
      const Instant since =
          removed && file.time ? FromMillis(*file.time) : listing.commits.at(version).modified;
      builder.Record(file, {removed ? State::kRemoved : State::kChangeFeed, since});
      if (since > cutoff) unsettled.insert(version);
    }
  };
  ReadCommits(
      log.store, log.root(), listing.commits,
      [&](int64_t version, const Actions& actions) {
        record(version, actions);
        if (ledger.next_mark.version == version - 1 && !unsettled.contains(version))
          ledger.next_mark.version = version;
      },
      /*on_damage=*/
      [&](int64_t version) {
        // The table opened, so a checkpoint supersedes the damaged commit. Treat it as cleaned up.
        unbroken = std::max(unbroken, version + 1);
        ledger.marked_version = ledger.next_mark.version = unbroken - 1;
      },
      record);
  if (lite && unbroken > first) return std::nullopt;
  if (snapshot.damaged_checkpoint() >= 0) {
    ledger.remarks.push_back(
        Format("the checkpoint of version {} cannot be read, and the next pass writes another",
               snapshot.damaged_checkpoint()));
  }
  // Without a listing, only a file that the log has also removed can be taken for garbage.
  const auto matters = [&](std::string_view key) {
    if (!lite || !Snapshot::IsOwnPath(key)) return true;
    const bool is_disputed = ledger.files.size() > 0 && ledger.files.contains(key);
    ledger.live_left_out += is_disputed ? 0 : 1;
    return is_disputed;
  };
  for (const FileSet::Entry& add : snapshot.live().Read(matters))
    builder.Record(add, {State::kLive});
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
  return builder.ledger.files | std::views::keys | std::ranges::to<std::vector<std::string>>();
}

void MarkVacuumed(const DeltaLog& log, int64_t version) {
  if (version < 0 || ReadVersionHint(log.store, log.root(), kMarkerName, kMarkerKey) == version) {
    return;
  }
  log.store.Put(log.root().Child(kLogFolder).Child(kMarkerName),
                DumpJson({{kMarkerKey, version}}) + "\n");
}

}  // namespace lakesweep::delta
