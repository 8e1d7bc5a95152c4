#pragma once

#include "lifecycle/rewrite/rewrite_plan.h"
#include "lifecycle/step_report.h"

namespace lakesweep {

struct OptimizeRequest {
  // May be null. It says which files to take, by their partition.
  std::function<bool(const LiveFile&)> wants;
  // As in RewritePlan.
  std::string description;
  // Also rewrites a file that is not small, if it has deletes.
  bool applies_all_deletes = true;
};

struct OptimizeMetrics {
  std::vector<int64_t> sizes_added;
  std::vector<int64_t> sizes_removed;
  int64_t files_considered = 0;
  int64_t partitions = 0;
  int64_t files_with_deletes = 0;
};

// Joins small files within their partitions, until no more can be joined. It changes no row.
OptimizeMetrics Optimize(Table& table, const OptimizeRequest& request, const Context& context,
                         StepReport& report);

}  // namespace lakesweep
