#pragma once

#include <vector>

#include "delta/delta_log.h"
#include "table/traces.h"

namespace lakesweep::delta {

// What the log still says of files that are no longer live, and the predicates in it.
std::vector<Trace> ReadTraces(const DeltaLog& log, const TraceQuery& query);

}  // namespace lakesweep::delta
