#pragma once

#include <set>
#include <string>
#include <vector>

#include "iceberg/metadata/state.h"

// Row values in the metadata that do not go with a snapshot's manifests.
namespace lakesweep::iceberg {

// Of those that an earlier metadata file has, the ones that the current one lacks.
struct LingeringValues {
  std::set<std::string> hold_predicates;
  // From the summaries of snapshots that have expired since, as in `region=eu`.
  std::set<std::string> partitions;
  // It may have anything.
  bool is_unreadable = false;

  bool empty() const { return hold_predicates.empty() && partitions.empty() && !is_unreadable; }
};
// One for each file. A missing file has none.
std::vector<LingeringValues> ReadLingeringValues(const State& state,
                                                 const std::vector<std::string>& files);

enum class PartitionStatistics : uint8_t { kOfLivePartitions, kStale, kUnreadable };
// Whether a partition statistics file lists partitions in which the table has no file now.
PartitionStatistics JudgePartitionStatistics(const State& state, const std::string& path);

// Entry::partition_key of each live data file.
std::set<std::string> ReadLivePartitions(const State& state);

}  // namespace lakesweep::iceberg
