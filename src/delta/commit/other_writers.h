#pragma once

#include "delta/log/delta_log.h"

namespace lakesweep::delta {

// On a store without renames, Spark and most other engines commit with a plain put, which can
// replace a commit of ours. Throws if such an engine has committed lately, unless `rules` say that
// this is taken care of.
void RequireSafeWriters(const DeltaLog& log, const TableConfig& rules);

}  // namespace lakesweep::delta
