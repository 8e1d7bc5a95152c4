#pragma once

#include <vector>

#include "delta/log/delta_log.h"
#include "table/capabilities.h"

namespace lakesweep::delta {

// The one place that decides whether lakesweep may change a table in a given way.
void RequireAccess(const DeltaLog& log, Access access);

// For a managed table, as it is and as a commit would leave it.
void RequireCatalogCommits(const TableConfig& config);

// CHECK constraints, column invariants and string lengths.
std::vector<Constraint> ConstraintsOf(const TableConfig& config);

}  // namespace lakesweep::delta
