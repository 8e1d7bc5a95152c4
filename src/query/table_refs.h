#pragma once

#include <functional>
#include <optional>
#include <string>

#include "query/cursor.h"

namespace lakesweep {

// Gives the name under which the query engine knows a table.
using TableBinder = std::function<std::string(const TableRef&, const std::optional<AsOfClause>&)>;

// The same for a call with these arguments. Nothing if the function is not one of ours.
using FunctionBinder =
    std::function<std::optional<std::string>(const Token& name, TokenSpan arguments)>;

// The query with each table that it reads from replaced by its bound name.
Tokens BindTables(TokenSpan query, const TableBinder& bind, const FunctionBinder& bind_function);

}  // namespace lakesweep
