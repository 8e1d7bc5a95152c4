#pragma once

#include <string>
#include <vector>

#include "sql/statement.h"

namespace lakesweep::sql {

struct PipelineStep {
  // Its place among the definitions.
  size_t table = 0;
  // The earlier steps whose tables it reads.
  std::vector<size_t> needs;
};

// Each table after those that it reads, and otherwise as written. Refuses a cycle, and a table that
// is defined twice.
std::vector<PipelineStep> OrderPipeline(const std::vector<CreateStreamingTable>& tables,
                                        Catalog& catalog);

}  // namespace lakesweep::sql
