#pragma once

#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "app/table_plan.h"

// Passes and plans over many tables, as a terminal shows them.
namespace lakesweep {

// Among several, a pass that had nothing to do or to say gets one step for all of its steps.
std::vector<TablePass> WithQuietOnesFolded(std::vector<TablePass> passes);
// `rows` with readable sizes, and the totals if there are several passes.
void PrintPasses(const arrow::Table& rows, std::span<const TablePass> passes, PassMode mode,
                 std::ostream& out);

// A line for each table, and below it one for each change and remark.
void PrintPlans(std::span<const TablePlan> plans, std::ostream& out);
std::string DescribeTotals(std::span<const TablePlan> plans);

}  // namespace lakesweep
