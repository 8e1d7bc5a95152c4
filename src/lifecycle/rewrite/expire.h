#pragma once

#include "lifecycle/rewrite/rewrite_plan.h"
#include "lifecycle/rules/policy.h"

namespace lakesweep {

// The DELETE of the rows that the table's policy, if it has one, has expired by `now`. Refuses one
// that is larger than the table allows.
RewritePlan PlanExpiry(const Table& table, const Context& context, Instant now);

// From the table's statistics, and a sample of the files that they leave open.
int64_t EstimateExpiredRows(const Table& table, const Context& context, Instant now);

}  // namespace lakesweep
