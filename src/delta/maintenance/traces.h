#pragma once

#include <vector>

#include "delta/log/delta_log.h"
#include "table/traces.h"

namespace lakesweep::delta {

// What the log still says of files that are no longer live, and the predicates in it.
std::vector<Trace> ReadTraces(const DeltaLog& log, const TraceQuery& query);

// Those that the commit's info quotes, and that may have literals. Ours have none.
std::vector<std::string> PredicatesOf(const Actions& commit);

}  // namespace lakesweep::delta
