#pragma once

#include <optional>

#include "sql/statement.h"

namespace lakesweep::sql {

// The statements about principals, grants and alerts. Nothing, with the cursor unmoved, for any
// other.
std::optional<Statement> ParseServiceStatement(Cursor& in);

}  // namespace lakesweep::sql
