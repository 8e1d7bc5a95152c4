#pragma once

#include <variant>

#include "delta/log/delta_log.h"
#include "table/capabilities.h"

// How a vacuum tells others that it is under way.
namespace lakesweep::delta {

void CommitAudit(DeltaLog& log, const std::variant<VacuumStart, VacuumEnd>& event,
                 AuditPlace place);

// Call before making the files of an old `version` live again. Throws if a vacuum that may be
// deleting them has recorded its start but not its end.
void RequireNoVacuumOf(ObjectStore& store, const Location& root, int64_t version, Instant now);

}  // namespace lakesweep::delta
