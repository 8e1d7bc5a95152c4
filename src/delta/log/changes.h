#pragma once

#include "delta/log/delta_log.h"
#include "table/table.h"

namespace lakesweep::delta {

// Table::ReadChanges.
std::vector<TableChange> ReadChanges(const DeltaLog& log, int64_t after, size_t limit);

}  // namespace lakesweep::delta
