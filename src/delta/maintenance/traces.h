#pragma once

#include <vector>

#include "delta/log/delta_log.h"
#include "table/traces.h"

namespace lakesweep::delta {

// Finds the row values left in the log: statistics and partition values of files that are no longer
// live, and predicates.
std::vector<Trace> ReadTraces(const DeltaLog& log, const TraceQuery& query);

// Returns the predicates in the commit's commitInfo that may contain literals. Ours contain none.
std::vector<std::string> PredicatesOf(const Actions& commit);

}  // namespace lakesweep::delta
