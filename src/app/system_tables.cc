#include "app/system_tables.h"

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "home/history.h"
#include "home/schedule.h"

namespace lakesweep::sql {
namespace {

bool IsVisible(const FullName& table, const StatementContext& scope) {
  return scope.caller == nullptr || scope.caller->Sees(table);
}

// With Databricks' columns.
Result ReadOperations(OperationRange range, const StatementContext& scope) {
  using arrow::field;
  const auto& text = arrow::utf8();
  RowBuilder rows(
      {field("account_id", text), field("workspace_id", text), field("start_time", Timestamp()),
       field("end_time", Timestamp()), field("metastore_name", text), field("metastore_id", text),
       field("catalog_name", text), field("schema_name", text), field("table_id", text),
       field("table_name", text), field("operation_type", text), field("operation_id", text),
       field("operation_status", text), field("operation_metrics", TextMap()),
       field("usage_unit", text), field("usage_quantity", arrow::decimal128(38, 12))});
  History history(scope.catalog.home());
  const std::string metastore = history.ReadMetastoreId();
  history.VisitNumbers(range.first, range.second, [&](const Operation& operation) {
    if (!IsVisible(operation.name, scope)) return;
    // Empty rather than NULL, so that a table without a name still joins.
    const FullName name =
        operation.name.empty() ? FullName{"", "", operation.table.ToString()} : operation.name;
    Properties metrics = operation.metrics;
    if (!operation.error_class.empty())
      metrics.insert({{"error_class", operation.error_class}, {"error", operation.error}});
    rows.Append({{"start_time", ToMicros(operation.started)},
                 {"end_time", ToMicros(operation.ended)},
                 {"metastore_name", "lakesweep"},
                 {"metastore_id", metastore},
                 {"catalog_name", name.front()},
                 {"schema_name", Join({name.begin() + 1, name.end() - 1}, ".")},
                 {"table_id", operation.table_id},
                 {"table_name", name.back()},
                 {"operation_type", operation.type},
                 {"operation_id", operation.id},
                 {"operation_status", operation.status()},
                 {"operation_metrics", metrics},
                 {"usage_unit", "ESTIMATED_DBU"},
                 {"usage_quantity", Format("{:.12f}", operation.usage)}});
  });
  return rows.Finish();
}

Result ReadTableStates(const StatementContext& scope) {
  using arrow::field;
  const auto& text = arrow::utf8();
  RowBuilder rows({field("table_name", text), field("policy", text), field("verdict", text),
                   field("checked_at", Timestamp()), field("deadline", Timestamp()),
                   field("last_run", Timestamp()), field("last_success", Timestamp()),
                   field("next_run", Timestamp()), field("last_error", text)});
  const auto time = [](const std::optional<Instant>& instant) {
    return OrNull(instant.transform(ToMicros));
  };
  for (const TableState& state : Schedule(scope.catalog.home()).ReadScheduled()) {
    if (!IsVisible(scope.catalog.NameOf(state.table), scope)) continue;
    Json row = state.receipt;
    row.update({{"table_name", scope.catalog.DisplayName(state.table)},
                {"deadline", time(state.deadline)},
                {"last_run", time(state.last_run)},
                {"last_success", time(state.last_success)},
                {"next_run", time(state.next_run)},
                {"last_error", state.last_error.empty() ? Json() : Json(state.last_error)}});
    rows.Append(row);
  }
  return rows.Finish();
}

}  // namespace

void DefineSystemTables(StatementContext& scope, OperationRange unseen) {
  scope.queries.DefineView("system.storage.predictive_optimization_operations_history", [&scope] {
    return ReadOperations({0, History(scope.catalog.home()).ReadLastNumber()}, scope);
  });
  scope.queries.DefineView("system.lakesweep.new_operations",
                           [&scope, unseen] { return ReadOperations(unseen, scope); });
  scope.queries.DefineView("system.lakesweep.tables", [&scope] { return ReadTableStates(scope); });
}

}  // namespace lakesweep::sql
