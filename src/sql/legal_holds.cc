// SET HOLD and DROP HOLD.

#include "base/text.h"
#include "home/schedule.h"
#include "lifecycle/rules/rule_copy.h"
#include "sql/statement_context.h"
#include "table/own_properties.h"

namespace lakesweep::sql {

Result Execute(const SetHold& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  const std::string where =
      statement.where.empty()
          ? std::string(kWholeTable)
          : scope.queries.StoredHold(statement.where, table->info().layout->schema);
  const std::string key = Format("{}{}", property::kHoldPrefix, statement.name);
  const auto existing = FindProperty(table->info().properties, key);
  const Holds vanished = ReadVanished(*table, scope.context.store).holds;
  const auto differs = [&](const std::string& other) {
    return ToSql(Tokenize(other)) != ToSql(Tokenize(where));
  };
  if ((existing && differs(*existing)) ||
      (vanished.contains(statement.name) && differs(vanished.at(statement.name))))
    throw Refused("HOLD_ALREADY_EXISTS",
                  "The hold {} covers other rows. Set one of a new name, then drop this one.",
                  statement.name);
  AlterWithCopy(*table, {.set = {{key, existing.value_or(where)}}}, scope.context);
  return nullptr;
}

Result Execute(const DropHold& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  const std::string key = Format("{}{}", property::kHoldPrefix, statement.name);
  if (FindProperty(table->info().properties, key) ||
      ReadVanished(*table, scope.context.store).holds.contains(statement.name)) {
    AlterWithCopy(*table, {.unset = {key}}, scope.context);
    Schedule(scope.catalog.home()).MakeDue(table->info().address);
  } else if (!statement.if_exists) {
    throw NotFound("HOLD_NOT_FOUND", "The table has no hold {}. SHOW HOLDS lists its holds.",
                   statement.name);
  }
  return nullptr;
}

}  // namespace lakesweep::sql
