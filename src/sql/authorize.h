#pragma once

#include "sql/statement.h"

namespace lakesweep::sql {

// Throws unless the caller may run the statement. One that has no rule here is refused. The
// tables that its queries read are checked as they are opened.
void Authorize(const Statement& statement, const Rights& caller, Catalog& catalog);

void RequirePrivilege(Privilege privilege, const TableRef& table, const Rights& caller,
                      Catalog& catalog);

}  // namespace lakesweep::sql
