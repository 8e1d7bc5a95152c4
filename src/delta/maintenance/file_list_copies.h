#pragma once

#include <vector>

#include "delta/log/delta_log.h"

// Symlink manifests and UniForm's Iceberg metadata, which only Spark keeps in step with the log.
namespace lakesweep::delta {

// Their folders, whether or not they exist.
std::vector<Location> FileListCopies(const DeltaLog& log);

// How many of their files name a data file that is no longer live.
int64_t CountStaleFileLists(const DeltaLog& log);

}  // namespace lakesweep::delta
