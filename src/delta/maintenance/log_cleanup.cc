#include "delta/maintenance/log_cleanup.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "delta/commit/transaction.h"
#include "delta/log/commit_reader.h"
#include "delta/log/history.h"
#include "delta/maintenance/checkpoint_writer.h"
#include "delta/maintenance/log_leftovers.h"
#include "delta/maintenance/traces.h"

namespace lakesweep::delta {
namespace {

using std::chrono::days;

// Cleanup always keeps the newest commit and its checkpoint. On an idle table they would hold a
// deleted file's partition values and statistics, or a DELETE's predicate, for ever.
bool NewestVersionHoldsErasedValues(const DeltaLog& log) {
  if (!CleansLog(log.config())) return false;
  const Instant cutoff = log.clock.Now() - log.config().FileRetention();
  const auto expired = [&](const FileAction& file) {
    return file.kind == FileAction::Kind::kRemove && FromMillis(file.time.value_or(0)) <= cutoff;
  };
  const int64_t version = log.snapshot.version();
  const auto stored = log.store.Stat(CommitFile(log.root(), version));
  if (!stored) return false;
  const auto commit = ReadCommitIfSound(log.store, log.root(), version);
  if (!commit || std::ranges::any_of(commit->files, expired)) return true;
  if (stored->modified <= cutoff && !PredicatesOf(*commit).empty()) return true;
  const LogListing listing = ListLog(log.store, log.root(), version);
  const auto checkpoint = listing.checkpoints.find(version);
  if (checkpoint == listing.checkpoints.end()) return false;
  // The checkpoint has only the tombstones that were within the retention when it was written.
  const Instant kept_since = checkpoint->second.front().modified - log.config().FileRetention();
  return std::ranges::any_of(log.snapshot.tombstones().Read(), [&](const auto& entry) {
    return expired(entry.action) && FromMillis(entry.action.time.value_or(0)) > kept_since;
  });
}

// Whether the next checkpoint needs a new version. One that is there is never overwritten.
bool NeedsEmptyCommit(const DeltaLog& log) {
  return log.snapshot.damaged_checkpoint() == log.snapshot.version() ||
         NewestVersionHoldsErasedValues(log);
}

// A checkpoint must be readable before the log files that precede it are deleted.
bool CanReplaceEarlier(const DeltaLog& log, const LogListing& listing, int64_t version) try {
  return listing.files.front().version >= version ||
         Snapshot::Load(log.store, log.root(), version).value().damaged_checkpoint() != version;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kDamaged) throw;
  return false;
}

// The oldest version that must stay readable: that of the newest checkpoint before the cutoff.
std::optional<int64_t> OldestKeptVersion(const DeltaLog& log, const LogListing& listing,
                                         Instant cutoff) {
  const auto version = VersionAt(log, listing, cutoff);
  if (!version) return std::nullopt;
  // Below this version, history goes all at once or not at all.
  const auto protected_before =
      IntegerProperty(log.config().properties, key::kProtectedBefore, 0, INT64_MAX);
  for (const int64_t kept : listing.checkpoints | std::views::keys | std::views::reverse) {
    if (log.config().protocol.Has("checkpointProtection") && kept < protected_before) break;
    if (kept <= *version && CanReplaceEarlier(log, listing, kept)) return kept;
  }
  return std::nullopt;
}

}  // namespace

bool NeedsCheckpoint(const DeltaLog& log) {
  const int64_t version = log.snapshot.version();
  return (version > 0 &&
          (ReadVersionHint(log.store, log.root(), kLastCheckpointName, "version") < version ||
           !ListLog(log.store, log.root(), version).checkpoints.contains(version))) ||
         NeedsEmptyCommit(log);
}

int64_t Checkpoint(DeltaLog& log) {
  Commit(
      log,
      [&]() -> std::optional<Draft> {
        if (!NeedsEmptyCommit(log)) return std::nullopt;
        return Draft{.operation = "LOG CLEANUP", .blind_append = true};
      },
      IfDefinitionChanges::kGoOn);
  log.config().protocol.RequireWritable();
  log.snapshot.Confirm(log.store);
  // Only a published version may have a checkpoint.
  if (log.managed) log.managed->Publish();
  return WriteClassicCheckpoint(log);
}

DeleteStages ListExpiredLogFiles(const DeltaLog& log, const MetadataQuery& query) {
  const Instant now = log.clock.Now();
  const Instant before_yesterday = std::chrono::floor<days>(now) - days(1);
  LogListing listing = ListLog(log.store, log.root(), 0, query.with_versions);
  if (query.checkpoints == Checkpoints::kAlsoPlanned && !NeedsEmptyCommit(log)) {
    listing.checkpoints.try_emplace(log.snapshot.version());
  }
  const Instant cutoff = std::chrono::floor<days>(now - log.config().LogRetention());
  const bool cleans = CleansLog(log.config());
  const auto kept = cleans ? OldestKeptVersion(log, listing, cutoff) : std::nullopt;

  // Commits go first and oldest first, so that an interruption leaves no gap.
  DeleteStages stages(3);
  for (const LogFile& file : listing.files) {
    if (!kept || file.version >= *kept + (file.kind == LogFile::Kind::kCompacted ? 1 : 0)) continue;
    stages[file.kind == LogFile::Kind::kCheckpoint ? 1 : 0].push_back(file.object);
  }
  for (auto& [file, due] : ListLeftovers(log, listing, query.with_versions)) {
    bool goes = due && due <= now && (cleans || IsAbandonedPut(file.key));
    // A staged commit goes with its version. One that nobody has asked the catalog to ratify goes
    // by its age.
    if (const int64_t version = StagedVersion(file).value_or(INT64_MAX);
        file.key.starts_with(kStagedFolder) && !(log.managed && version > log.snapshot.version()))
      goes = version <= kept;
    if (goes) stages.back().push_back(std::move(file));
  }
  if (kept) {
    for (ObjectInfo& sidecar : ListUnusedSidecars(log, listing, *kept, query.with_versions)) {
      // A young one may belong to a checkpoint that is still being written.
      if (sidecar.modified < before_yesterday) stages.back().push_back(std::move(sidecar));
    }
  }
  for (ObjectInfo& file : stages | std::views::join)
    file.key = Format("{}/{}", kLogFolder, file.key);
  return stages;
}

}  // namespace lakesweep::delta
