#pragma once

#include <optional>

#include "lifecycle/context.h"
#include "lifecycle/step_report.h"
#include "lifecycle/vacuum/vacuum_plan.h"

namespace lakesweep {

enum class Audit : uint8_t { kAlways, kOnlyIfFilesGo };

// Whether a vacuum's start and end are commits, in a table with a transaction log.
bool LogsVacuums(const Table& table, const Context& context);

// Deletes the plan's garbage, sparing whatever commits newer than the plan refer to.
void Vacuum(Table& table, const VacuumPlan& plan, Audit audit, const Context& context,
            StepReport& report);

// Calls `plan`. If another vacuum has deleted the metadata that it was reading, refreshes the table
// and calls it again.
VacuumPlan PlanOnNewest(Table& table, const std::function<VacuumPlan()>& plan);

// Fills in what the plan says of the files that stay.
void DescribeVacuum(const VacuumPlan& plan, StepReport& report);

std::optional<Instant> ReadLastFullVacuum(const Location& root, const Context& context);

}  // namespace lakesweep
