#include "delta/log_cleanup.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "delta/checkpoint_reader.h"
#include "delta/checkpoint_writer.h"
#include "delta/commit_reader.h"
#include "delta/history.h"
#include "delta/transaction.h"

namespace lakesweep::delta {
namespace {

using std::chrono::days;

bool CleansLog(const TableConfig& config) {
  return BoolProperty(config.properties, key::kLogCleanup).value_or(true);
}

// Cleanup always keeps the newest commit and its checkpoint. On an idle table they would hold a
// deleted file's partition values and statistics, or a DELETE's predicate, for ever.
bool NewestVersionHoldsErasedValues(const DeltaLog& log) {
  if (!CleansLog(log.config())) return false;
  const Instant cutoff = log.clock.Now() - log.config().FileRetention();
  const auto expired = [&](const FileAction& file) {
    return file.kind == FileAction::Kind::kRemove && FromMillis(file.time.value_or(0)) <= cutoff;
  };
  const int64_t version = log.snapshot.version();
  const Location commit = CommitFile(log.root(), version);
  if (!log.store.Stat(commit)) return false;
  if (std::ranges::any_of(ReadActions(log.store, commit).files, expired)) return true;

  const LogListing listing = ListLog(log.store, log.root(), version);
  const auto checkpoint = listing.checkpoints.find(version);
  if (checkpoint == listing.checkpoints.end()) return false;
  // Only tombstones that were still within the retention when it was written are in it.
  const Instant kept_since = checkpoint->second.front().modified - log.config().FileRetention();
  return std::ranges::any_of(log.snapshot.tombstones().Read(), [&](const auto& entry) {
    return expired(entry.action) && FromMillis(entry.action.time.value_or(0)) > kept_since;
  });
}

// The oldest version that must stay readable: that of the newest checkpoint before the cutoff.
std::optional<int64_t> OldestKeptVersion(const DeltaLog& log, const LogListing& listing,
                                         Instant cutoff) {
  const auto version = VersionAt(log, listing, cutoff);
  if (!version) return std::nullopt;
  const auto after = listing.checkpoints.upper_bound(*version);
  if (after == listing.checkpoints.begin()) return std::nullopt;
  const int64_t kept = std::prev(after)->first;
  // Below this version, history goes all at once or not at all.
  const auto protected_before =
      IntegerProperty(log.config().properties, key::kProtectedBefore, 0, INT64_MAX);
  if (log.config().protocol.Has("checkpointProtection") && kept < protected_before) {
    return std::nullopt;
  }
  return kept;
}

class ExpiredFiles {
 public:
  ExpiredFiles(const DeltaLog& log, bool with_versions)
      : log_(log), with_versions_(with_versions) {}

  void Add(std::string_view folder, ObjectInfo object) {
    object.key = Format("{}/{}{}", kLogFolder, folder, object.key);
    stages.back().push_back(std::move(object));
  }

  // Commits go first and oldest first, so that an interruption leaves no gap.
  void AddVersionsBefore(const LogListing& listing, int64_t kept) {
    for (const bool checkpoints : {false, true}) {
      for (const LogFile& file : listing.files) {
        const int64_t limit = file.kind == LogFile::Kind::kCompacted ? kept + 1 : kept;
        if (file.version < limit && (file.kind == LogFile::Kind::kCheckpoint) == checkpoints) {
          Add("", file.object);
        }
      }
      stages.emplace_back();
    }
    for (const ObjectInfo& staged : List("_staged_commits")) {
      if (ParseNumber<int64_t>(staged.key.substr(0, staged.key.find('.'))).value_or(INT64_MAX) <=
          kept) {
        Add("_staged_commits/", staged);
      }
    }
  }

  // A young sidecar may belong to a checkpoint that is still being written.
  void AddUnusedSidecars(const LogListing& listing, int64_t kept, Instant written_before) {
    std::vector<ObjectInfo> sidecars = List(kSidecarFolder);
    std::erase_if(sidecars,
                  [&](const ObjectInfo& file) { return file.modified >= written_before; });
    if (sidecars.empty()) return;
    std::set<std::string> used;
    for (const LogFile& file : listing.files) {
      if (file.kind != LogFile::Kind::kCheckpoint || file.version < kept) continue;
      if (file.object.size == 0 || file.object.deleted) continue;
      for (const Location& sidecar : ReadSidecarNames(log_.store, log_.root(), file.object)) {
        used.emplace(sidecar.name());
      }
    }
    for (const ObjectInfo& sidecar : sidecars) {
      if (!used.contains(sidecar.key)) Add(Format("{}/", kSidecarFolder), sidecar);
    }
  }

  DeleteStages stages = DeleteStages(1);

 private:
  std::vector<ObjectInfo> List(std::string_view folder) const {
    auto entries = log_.store.ListFolder(log_.root().Child(kLogFolder).Child(folder),
                                         {.with_versions = with_versions_});
    std::erase_if(entries, [](const ObjectInfo& entry) {
      return entry.kind != ObjectKind::kFile || entry.key.starts_with('.');
    });
    return entries;
  }

  const DeltaLog& log_;
  bool with_versions_;
};

}  // namespace

bool NeedsCheckpoint(const DeltaLog& log) {
  const int64_t version = log.snapshot.version();
  if (version == 0) return false;
  return ReadVersionHint(log.store, log.root(), kLastCheckpointName, "version") < version ||
         !ListLog(log.store, log.root(), version).checkpoints.contains(version) ||
         NewestVersionHoldsErasedValues(log);
}

int64_t Checkpoint(DeltaLog& log) {
  Commit(log, [&]() -> std::optional<Draft> {
    if (!NewestVersionHoldsErasedValues(log)) return std::nullopt;
    return Draft{.operation = "LOG CLEANUP", .blind_append = true};
  });
  log.config().protocol.RequireWritable();
  log.snapshot.Confirm(log.store);
  return WriteClassicCheckpoint(log);
}

DeleteStages ListExpiredLogFiles(const DeltaLog& log, const MetadataQuery& query) {
  const Instant now = log.clock.Now();
  const Instant before_yesterday = std::chrono::floor<days>(now) - days(1);
  LogListing listing = ListLog(log.store, log.root(), 0, query.with_versions);
  if (query.checkpoints == Checkpoints::kAlsoPlanned && !NewestVersionHoldsErasedValues(log)) {
    listing.checkpoints.try_emplace(log.snapshot.version());
  }
  ExpiredFiles expired(log, query.with_versions);
  if (CleansLog(log.config())) {
    const Instant cutoff = std::chrono::floor<days>(now - log.config().LogRetention());
    if (const auto kept = OldestKeptVersion(log, listing, cutoff)) {
      expired.AddVersionsBefore(listing, *kept);
      // That checkpoint is about to be the only record of all before it, so it must read.
      if (!std::ranges::all_of(expired.stages, &std::vector<ObjectInfo>::empty))
        Snapshot::Load(log.store, log.root(), kept);
      expired.AddUnusedSidecars(listing, *kept, before_yesterday);
    }
  }
  for (const ObjectInfo& file : listing.abandoned) {
    if (file.modified < before_yesterday) expired.Add("", file);
  }
  return std::move(expired.stages);
}

}  // namespace lakesweep::delta
