#pragma once

#include <vector>

#include "delta/log/delta_log.h"

// Files in `_delta_log` that are not part of the log. They can still hold statistics.
namespace lakesweep::delta {

struct Leftover {
  // By path below the log's folder.
  ObjectInfo file;
  // When log cleanup may delete the file. nullopt if the file may belong to someone else.
  std::optional<Instant> due;
};

// Mostly commits and checkpoints whose writer died before it had moved them into place.
// `listing` is of the whole log.
std::vector<Leftover> ListLeftovers(const DeltaLog& log, const LogListing& listing,
                                    bool with_versions = false);

// nullopt unless the leftover is a staged commit.
std::optional<int64_t> StagedVersion(const ObjectInfo& leftover);

// The sidecars that no checkpoint from `version` on uses, by path below the log's folder.
std::vector<ObjectInfo> ListUnusedSidecars(const DeltaLog& log, const LogListing& listing,
                                           int64_t version, bool with_versions = false);

}  // namespace lakesweep::delta
