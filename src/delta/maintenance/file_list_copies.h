#pragma once

#include <vector>

#include "delta/log/delta_log.h"

// Symlink manifests and UniForm's Iceberg metadata, which only Spark keeps in step with the log.
namespace lakesweep::delta {

// Returns the folders of both kinds of copy, whether or not they exist.
std::vector<Location> FileListCopies(const DeltaLog& log);

// Counts the files in those folders that refer to a data file that is no longer live.
int64_t CountStaleFileLists(const DeltaLog& log);

}  // namespace lakesweep::delta
