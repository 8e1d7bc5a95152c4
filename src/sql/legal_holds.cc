// SET HOLD and DROP HOLD.

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "home/schedule.h"
#include "lifecycle/rules/holds.h"
#include "sql/statement_context.h"
#include "table/own_properties.h"

namespace lakesweep::sql {

void RequireNotHoldColumn(const Table& table, const ColumnPath& path) {
  for (const auto& hold : ReadHolds(table.info().properties)) {
    const Tokens where = Tokenize(hold.second);
    if (std::ranges::none_of(where, [&](const Token& token) {
          return token.is_name() && EqualsIgnoreCase(token.text, path.at(0));
        }))
      continue;
    throw Refused("ROWS_ON_HOLD", "Column {} tells which rows are under {}.", path.at(0),
                  DescribeHolds({hold}));
  }
}

Result Execute(const SetHold& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  const std::string where =
      statement.where.empty()
          ? std::string(kWholeTable)
          : scope.queries.StoredHold(statement.where, table->info().layout->schema);
  const std::string key = Format("{}{}", property::kHoldPrefix, statement.name);
  const auto existing = FindProperty(table->info().properties, key);
  if (existing && ToSql(Tokenize(*existing)) == ToSql(Tokenize(where))) return nullptr;
  if (existing)
    throw Refused("HOLD_ALREADY_EXISTS",
                  "The hold {} covers other rows. Set one of a new name, then drop this one.",
                  statement.name);
  table->Alter(ChangeProperties{{{key, where}}});
  return nullptr;
}

Result Execute(const DropHold& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  const std::string key = Format("{}{}", property::kHoldPrefix, statement.name);
  if (FindProperty(table->info().properties, key)) {
    table->Alter(ChangeProperties{.unset = {key}});
    Schedule(scope.catalog.home()).MakeDue(table->info().address);
  } else if (!statement.if_exists) {
    throw NotFound("HOLD_NOT_FOUND",
                   "The table has no hold {}. SHOW TBLPROPERTIES lists its holds.", statement.name);
  }
  return nullptr;
}

}  // namespace lakesweep::sql
