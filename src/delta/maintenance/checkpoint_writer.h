#pragma once

#include "delta/log/delta_log.h"

namespace lakesweep::delta {

// Writes a classic checkpoint of the snapshot, which every table allows and every reader knows,
// and points `_last_checkpoint` at it. Returns its size in bytes.
int64_t WriteClassicCheckpoint(const DeltaLog& log);

}  // namespace lakesweep::delta
