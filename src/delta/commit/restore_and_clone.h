#pragma once

#include "delta/log/delta_log.h"
#include "table/table.h"

// The commits that copy a whole snapshot: an older one of the table, or another table's.
// See Table for the contracts.
namespace lakesweep::delta {

RestoreMetrics CommitRestore(DeltaLog& log, const Snapshot& target, const Properties& overrides);
// `clone` is at the state before version 0.
void CommitClone(DeltaLog& clone, const Snapshot& source, const Properties& overrides);

}  // namespace lakesweep::delta
