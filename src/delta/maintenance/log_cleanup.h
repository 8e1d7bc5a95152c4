#pragma once

#include <vector>

#include "delta/log/delta_log.h"
#include "table/capabilities.h"

// PROTOCOL.md, "Metadata Cleanup". See Table for the contracts.
namespace lakesweep::delta {

inline bool CleansLog(const TableConfig& config) {
  return BoolProperty(config.properties, key::kLogCleanup).value_or(true);
}

bool NeedsCheckpoint(const DeltaLog& log);
int64_t Checkpoint(DeltaLog& log);
DeleteStages ListExpiredLogFiles(const DeltaLog& log, const MetadataQuery& query);

}  // namespace lakesweep::delta
