#pragma once

#include <string>

#include "lifecycle/context.h"
#include "lifecycle/vacuum/vacuum_plan.h"
#include "table/holds.h"

namespace lakesweep {

// Legal holds: no command deletes a row that matches one, or the last copy of such a row.

// "the hold a", "the holds a, b".
std::string DescribeHolds(const Holds& holds);

// Whether a hold's condition names the column or field. It errs towards yes.
bool MayRead(const std::string& condition, const ColumnPath& path);

// The table's holds, with those that have vanished from its properties.
Holds HoldsInForce(const Table& table, const Context& context);
// The rows under any of the table's holds. Null if it has none.
std::shared_ptr<const Predicate> CompileHolds(const Table& table, const Context& context);

// Takes the files that must stay for a hold out of the plan, and those that cannot be read.
void SpareHeldFiles(const Table& table, const Context& context, VacuumPlan& plan);

// Refuses to go back to a version that may lack a row under a hold.
void RequireHeldRowsIn(const Table& earlier, const Table& current, const Context& context);

}  // namespace lakesweep
