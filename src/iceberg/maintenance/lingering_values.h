#pragma once

#include <set>
#include <string>
#include <vector>

#include "iceberg/metadata/state.h"

// Row values in table metadata that are not removed when a snapshot's manifests are.
namespace lakesweep::iceberg {

// The row values that an earlier metadata file has and the current one lacks.
struct LingeringValues {
  std::set<std::string> hold_predicates;
  // From the summaries of snapshots that have expired since, as in `region=eu`.
  std::set<std::string> partitions;
  // The file could not be read, so it may hold any values.
  bool is_unreadable = false;

  bool empty() const { return hold_predicates.empty() && partitions.empty() && !is_unreadable; }
};
// Returns one result per metadata file. The result for a missing file is empty.
std::vector<LingeringValues> ReadLingeringValues(const State& state,
                                                 const std::vector<std::string>& files);

enum class PartitionStatistics : uint8_t { kOfLivePartitions, kStale, kUnreadable };
// Whether a partition statistics file lists partitions in which the table has no file now.
PartitionStatistics JudgePartitionStatistics(const State& state, const std::string& path);

// Entry::partition_key of each live data file.
std::set<std::string> ReadLivePartitions(const State& state);

}  // namespace lakesweep::iceberg
