#pragma once

#include "lifecycle/policy.h"
#include "lifecycle/row_plan.h"

namespace lakesweep {

// The DELETE of the rows that the table's policy, if it has one, has expired by `now`. Refuses one
// that is larger than the table allows.
RowPlan PlanExpiry(const Table& table, const Context& context, Instant now);

// From the table's statistics, and a sample of the files that they leave open.
int64_t EstimateExpiredRows(const Table& table, const Context& context, Instant now);

}  // namespace lakesweep
