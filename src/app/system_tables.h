#pragma once

#include "sql/statement_context.h"

namespace lakesweep::sql {

// Those numbered after the first of these, up to and with the second.
using OperationRange = std::pair<int64_t, int64_t>;

// Lets the scope's queries read the history and the schedule, as far as its caller may see them.
// `unseen` are the rows of system.lakesweep.new_operations.
void DefineSystemTables(StatementContext& scope, OperationRange unseen);

}  // namespace lakesweep::sql
