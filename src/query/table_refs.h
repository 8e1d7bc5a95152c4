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

bool EndsFromClause(const Token& token);

// A name, `'path'`, or a format and a path as in delta.`path`.
TableRef TakeTable(Cursor& in);
std::optional<AsOfClause> AcceptAsOf(Cursor& in);

// A stored table in a FROM clause.
struct TableUse {
  TableRef table;
  std::optional<AsOfClause> as_of;
  // Only if it is the clause's one table: the name that its columns may be qualified with, and the
  // tokens from the condition of the WHERE on.
  std::string alias;
  TokenSpan from_condition;
};

// Gives the name under which the query engine knows a table.
using TableBinder = std::function<std::string(const TableUse&)>;

// The same for a call with these arguments. Nothing if the function is not one of ours.
using FunctionBinder =
    std::function<std::optional<std::string>(const Token& name, TokenSpan arguments)>;

// The query with each table that it reads from replaced by its bound name.
Tokens BindTables(TokenSpan query, const TableBinder& bind, const FunctionBinder& bind_function);

}  // namespace lakesweep
