// The statements that change a table's definition.

#include <algorithm>
#include <ranges>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "home/schedule.h"
#include "lifecycle/rewrite/expire.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/rules/holds.h"
#include "sql/parse_definition.h"
#include "sql/statement_context.h"
#include "table/own_properties.h"

namespace lakesweep::sql {
namespace {

void RequireUnusedColumn(const Table& table, const ColumnPath& path) {
  RequireNotHoldColumn(table, path);
  const auto column = FindProperty(table.info().properties, property::kTimestampColumn);
  if (!column || !EqualsIgnoreCase(*column, path.at(0))) return;
  throw Refused("AUTO_TTL_COLUMN_IN_USE",
                "The policy expires rows by {}. Run ALTER TABLE … DROP ROW DELETION first.",
                *column);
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

void Apply(const RenameColumn& rename, bool /*if_exists*/, Table& table,
           StatementContext& /*scope*/) {
  RequireUnusedColumn(table, rename.path);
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
  if (const Holds holds = ReadHolds(table.info().properties); !holds.empty())
    throw Refused("ROWS_ON_HOLD", "The rows under {} would lose their values.",
                  DescribeHolds(holds));
  for (const ColumnPath& path : drop.paths) RequireUnusedColumn(table, path);
  table.Alter(drop);
  scope.context.reporter.Note(
      "The values stay in the files until REORG TABLE … APPLY (PURGE) and VACUUM.");
}

}  // namespace

Properties PolicyProperties(const PolicyClause& policy, const Properties& others,
                            Duration file_retention, const Schema& schema) {
  const Field* column = FindField(schema, policy.column);
  const int64_t days =
      policy.is_deadline ? ExpiryForDeadline(policy.days, others, file_retention) : policy.days;
  Properties properties = {
      {std::string(property::kExpireInDays), std::to_string(days)},
      {std::string(property::kTimestampColumn), column == nullptr ? policy.column : column->name}};
  if (policy.is_deadline) properties.emplace(property::kDeadlineDays, std::to_string(policy.days));
  return properties;
}

void ChangeTableProperties(Table& table, ChangeProperties change, StatementContext& scope) {
  const TableInfo& info = table.info();
  const auto is_defined = [](const std::string& key) {
    return Policy::IsKey(key) || EqualsIgnoreCase(key, property::kStreamingDefinition);
  };
  if (FindProperty(info.properties, property::kStreamingDefinition) &&
      (std::ranges::any_of(change.unset, is_defined) ||
       std::ranges::any_of(change.set | std::views::keys, is_defined))) {
    throw OnlyByDefinition();
  }
  if (std::ranges::any_of(change.unset, IsHoldKey))
    throw Refused("ROWS_ON_HOLD",
                  "That property is a legal hold. End it with ALTER TABLE … DROP HOLD.");
  // A deadline belongs to the expiry that was worked out from it.
  const bool changes_expiry = FindProperty(change.set, property::kExpireInDays) ||
                              std::ranges::any_of(change.unset, [](const std::string& key) {
                                return EqualsIgnoreCase(key, property::kExpireInDays);
                              });
  if (changes_expiry && FindProperty(info.properties, property::kDeadlineDays) &&
      !FindProperty(change.set, property::kDeadlineDays))
    change.unset.emplace_back(property::kDeadlineDays);

  Properties others = info.properties;
  for (const std::string& key : change.unset) EraseProperty(others, key);
  change.set = CheckOwnProperties(change.set, others, info.layout->schema);
  if (std::ranges::any_of(change.unset, Policy::IsKey)) Policy::Read(others, info.layout->schema);
  CommitProperties(table, change, scope);
}

void CommitProperties(Table& table, const ChangeProperties& change, StatementContext& scope) {
  // Enrolled first: a policy that no run looks at would break its promise in silence.
  if (change.set.contains(property::kExpireInDays))
    scope.catalog.home().SetEnrolled(table.info().address, true);
  const Properties before = table.info().properties;
  table.Alter(change);
  if (std::ranges::any_of(change.unset, Policy::IsKey) ||
      change.set.contains(property::kStreamingDefinition))
    scope.catalog.UpdateEnrolment(table);
  // A pipeline declares the same properties again at every refresh.
  if (table.info().properties != before)
    Schedule(scope.catalog.home()).MakeDue(table.info().address);
}

Result Execute(const AlterTable& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  std::visit([&](const auto& which) { Apply(which, statement.if_exists, *table, scope); },
             statement.alteration);
  return nullptr;
}

Result Execute(const SetPolicy& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  ChangeTableProperties(*table,
                        {PolicyProperties(statement.policy, table->info().properties,
                                          table->file_retention(), table->info().layout->schema)},
                        scope);
  const TableInfo& info = table->info();
  Json row = {{"table", scope.catalog.DisplayName(info.address)},
              {"column", info.properties.find(property::kTimestampColumn)->second},
              {"expire_in_days",
               OrNull(IntegerProperty(info.properties, property::kExpireInDays, 0, kMaxDays))}};
  try {
    row["estimated_expired_rows"] =
        EstimateExpiredRows(*table, scope.context, scope.context.clock.Now());
    for (const std::string& risk : FindDeadlineRisks(*table, scope.context))
      scope.context.reporter.Warn(Format("The deadline cannot be kept as things stand: {}.", risk));
  } catch (const Error& error) {
    scope.context.reporter.Warn(
        Format("The policy is set, but a pass would fail: {}", error.ToString()));
  }
  RowBuilder rows({arrow::field("table", arrow::utf8()), arrow::field("column", arrow::utf8()),
                   arrow::field("expire_in_days", arrow::int64()),
                   arrow::field("estimated_expired_rows", arrow::int64())});
  rows.Append(row);
  return rows.Finish();
}

}  // namespace lakesweep::sql
