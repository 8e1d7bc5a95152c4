#pragma once

#include <string>

#include "lifecycle/rules/rule.h"

namespace lakesweep {

// Checks a rule among the properties `after`, which the table is to have, against its columns and
// other rules. One that is new or changed is also checked against its rows and holds.
void CheckRule(const Table& table, const Context& context, const Properties& after,
               const std::string& name);

// Refuses to rename or drop a column that a rule names.
void RequireNotRuleColumn(const Table& table, const ColumnPath& path);

}  // namespace lakesweep
