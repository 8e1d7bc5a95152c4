#pragma once

#include <vector>

#include "delta/delta_log.h"

// PROTOCOL.md, "Metadata Cleanup". See Table for the contracts.
namespace lakesweep::delta {

bool NeedsCheckpoint(const DeltaLog& log);
int64_t Checkpoint(DeltaLog& log);
std::vector<ObjectInfo> ListExpiredLogFiles(const DeltaLog& log);

}  // namespace lakesweep::delta
