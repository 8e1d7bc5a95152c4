#pragma once

#include <functional>
#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "expr/cursor.h"

namespace lakesweep {

// `VERSION AS OF …` or `TIMESTAMP AS OF …`.
struct AsOfClause {
  std::optional<int64_t> version;
  Tokens timestamp;
};

// A name, `'path'`, or a format and a path as in delta.`path`.
TableRef TakeTable(Cursor& in);
std::optional<AsOfClause> AcceptAsOf(Cursor& in);

// Gives the name under which the query engine knows a table.
using TableBinder = std::function<std::string(const TableRef&, const std::optional<AsOfClause>&)>;

// The same for a call with these arguments. Nothing if the function is not one of ours.
using FunctionBinder =
    std::function<std::optional<std::string>(const Token& name, TokenSpan arguments)>;

// The query with each table that it reads from replaced by its bound name.
Tokens BindTables(TokenSpan query, const TableBinder& bind, const FunctionBinder& bind_function);

}  // namespace lakesweep
