#pragma once

#include <vector>

#include "iceberg/maintenance/reachable_files.h"
#include "iceberg/metadata/state.h"
#include "table/traces.h"

namespace lakesweep::iceberg {

// The bounds and partition values that the metadata holds of files that are no longer live, and
// the predicates of dropped holds.
std::vector<Trace> ReadTraces(const State& state, ReachableFiles& reach, const TraceQuery& query);

}  // namespace lakesweep::iceberg
