#pragma once

#include <vector>

#include "delta/log/file_stats.h"
#include "delta/log/partition_values.h"
#include "delta/log/snapshot.h"
#include "table/files.h"

namespace lakesweep::delta {

// Prunes by partition values and statistics. A file's handle is its key in the snapshot.
std::vector<LiveFile> SelectLiveFiles(const Snapshot& snapshot, const FileQuery& query);

// What a file action's partition values and statistics say of its rows. The arguments must outlive
// the result.
BoundsSource BoundsOfFile(const TableConfig& config, const PartitionCodec& partitions,
                          const FileAction& file, const FileStats& stats);

// `add` may come from any version that has the same partition columns as `snapshot`.
LiveFile ToLiveFile(const Snapshot& snapshot, const FileAction& add);

// The columns for which the table collects statistics. Table owners also use this setting to keep
// values out of the log. The fields belong to the snapshot's layout.
std::vector<IndexedColumn> IndexedColumns(const Snapshot& snapshot);

// Paths of physical names.
std::vector<std::vector<std::string>> ClusteringColumns(const Snapshot& snapshot);

}  // namespace lakesweep::delta
