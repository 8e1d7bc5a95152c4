// The statements that change a table's definition.

#include <algorithm>

#include "home/schedule.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule_checks.h"
#include "sql/property_changes.h"

namespace lakesweep::sql {
namespace {

void RequireUnusedColumn(const Table& table, const ColumnPath& path, const Context& context) {
  for (const auto& hold : HoldsInForce(table, context)) {
    if (!MayRead(hold.second, {path.at(0)})) continue;
    throw Refused("ROWS_ON_HOLD", "Column {} tells which rows are under {}.", path.at(0),
                  DescribeHolds({hold}));
  }
  RequireNotRuleColumn(table, path);
}

bool HasColumn(const Schema& schema, std::span<const std::string> path) {
  const Field* field = FindField(schema, path.front());
  return field != nullptr && (path.size() == 1 || HasColumn(field->children, path.subspan(1)));
}

void Apply(const ChangeProperties& change, bool if_exists, Table& table, StatementContext& scope) {
  for (const std::string& key : change.unset) {
    if (if_exists || FindProperty(table.info().properties, key)) continue;
    throw Failed("DELTA_UNSET_NON_EXISTENT_PROPERTY",
                 "The table has no property {}. Check its spelling, or add IF EXISTS.", key);
  }
  ChangeTableProperties(table, change, scope);
}

void Apply(const RenameColumn& rename, bool /*if_exists*/, Table& table, StatementContext& scope) {
  RequireUnusedColumn(table, rename.path, scope.context);
  table.Alter(rename);
}

void Apply(const AddColumns& add, bool /*if_exists*/, Table& table, StatementContext& /*scope*/) {
  table.Alter(add);
}

void Apply(DropColumns drop, bool if_exists, Table& table, StatementContext& scope) {
  const Schema& schema = table.info().layout->schema;
  std::erase_if(drop.paths,
                [&](const ColumnPath& path) { return if_exists && !HasColumn(schema, path); });
  if (drop.paths.empty()) return;
  if (const Holds holds = HoldsInForce(table, scope.context); !holds.empty())
    throw Refused("ROWS_ON_HOLD", "The rows under {} would lose their values.",
                  DescribeHolds(holds));
  for (const ColumnPath& path : drop.paths) RequireUnusedColumn(table, path, scope.context);
  table.Alter(drop);
  scope.context.reporter.Note(
      "The values stay in the files until REORG TABLE … APPLY (PURGE) and VACUUM.");
}

}  // namespace

Result Execute(const AlterTable& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  std::visit([&](const auto& which) { Apply(which, statement.if_exists, *table, scope); },
             statement.alteration);
  return nullptr;
}

Result Execute(const DropRef& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  const std::string_view kind = statement.kind == RefKind::kTag ? "tag" : "branch";
  auto* snapshots = table->Find<SnapshotMaintenance>();
  if (snapshots == nullptr)
    throw Refused("UNSUPPORTED_SQL", "Only an Iceberg table can have a {}.", kind);
  if (snapshots->DropRef(statement.name, statement.kind)) {
    Schedule(scope.catalog.home()).MakeDue(table->info().address);
  } else if (!statement.if_exists) {
    throw NotFound("ICEBERG_REF_NOT_FOUND",
                   "The table has no {} {}. Check its kind and letter case, or add IF EXISTS.",
                   kind, statement.name);
  }
  return nullptr;
}

}  // namespace lakesweep::sql
