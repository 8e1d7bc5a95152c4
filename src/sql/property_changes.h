#pragma once

#include "sql/statement_context.h"

namespace lakesweep::sql {

// Checks a change that a user asks for, but not yet its rules, and gives it as it is to be stored.
ChangeProperties CheckChange(const Table& table, ChangeProperties change);
// Checks the rules that `change` sets against the table.
void CheckRules(const Table& table, const ChangeProperties& change, const Context& context);
// Makes a change that has been checked, and has the home and the schedule follow it.
void CommitProperties(Table& table, const ChangeProperties& change, StatementContext& scope);

// All three.
void ChangeTableProperties(Table& table, ChangeProperties change, StatementContext& scope);

}  // namespace lakesweep::sql
