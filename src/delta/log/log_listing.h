#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/object_store.h"

namespace lakesweep::delta {

inline constexpr std::string_view kLogFolder = "_delta_log";
inline constexpr std::string_view kSidecarFolder = "_sidecars";
inline constexpr std::string_view kStagedFolder = "_staged_commits";
inline constexpr std::string_view kLastCheckpointName = "_last_checkpoint";

// A file in the log whose name starts with a version.
struct LogFile {
  enum class Kind : uint8_t { kCommit, kCheckpoint, kChecksum, kCompacted };
  Kind kind = Kind::kCommit;
  int64_t version = 0;
  ObjectInfo object;
};

// By version.
using CommitFiles = std::map<int64_t, ObjectInfo>;

struct LogListing {
  // In order of version. In a listing `with_versions`, only this member includes deleted files.
  std::vector<LogFile> files;
  CommitFiles commits;
  // One complete checkpoint for each version that has any, as its parts.
  std::map<int64_t, std::vector<ObjectInfo>> checkpoints;
  // All other files and folders in the log directory.
  std::vector<ObjectInfo> others;

  // -1 for an empty log.
  int64_t newest_version() const;
};

// Lists the log from `first_version` on.
LogListing ListLog(ObjectStore& store, const Location& root, int64_t first_version = 0,
                   bool with_versions = false);

// The version that starts the name of a file in the log or in its staged commits.
std::optional<int64_t> LeadingVersion(std::string_view name);

Location CommitFile(const Location& root, int64_t version);
Location ChecksumFile(const Location& root, int64_t version);
Location ClassicCheckpointFile(const Location& root, int64_t version);

// Reads the version under `key` in a small JSON file of the log, such as `_last_checkpoint`. Such
// files are only hints, so a damaged one counts as missing.
std::optional<int64_t> ReadVersionHint(ObjectStore& store, const Location& root,
                                       std::string_view name, std::string_view key);

}  // namespace lakesweep::delta
