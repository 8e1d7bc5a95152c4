#pragma once

#include <vector>

#include "iceberg/state.h"
#include "table/traces.h"

namespace lakesweep::iceberg {

// The bounds and partition values that manifests hold of files that are no longer live.
std::vector<Trace> ReadTraces(const State& state, const TraceQuery& query);

}  // namespace lakesweep::iceberg
