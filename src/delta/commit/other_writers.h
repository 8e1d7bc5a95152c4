#pragma once

#include "delta/log/delta_log.h"

namespace lakesweep::delta {

// On a store without renames, Spark and most other engines commit with an unconditional put, which
// can overwrite a commit of ours. Throws if such an engine has committed recently, unless the table
// properties in `rules` declare the other writers safe.
void RequireSafeWriters(const DeltaLog& log, const TableConfig& rules);

}  // namespace lakesweep::delta
