#include "app/system_tables.h"

#include <ranges>

#include <arrow/table.h>
#include <arrow/type.h>

#include "app/table_status.h"
#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "home/history.h"

namespace lakesweep::sql {
namespace {

Schema ToColumns(const arrow::FieldVector& fields) {
  return fields | std::views::transform([](const auto& field) { return FromArrowField(*field); }) |
         std::ranges::to<Schema>();
}

// As Databricks has them.
Schema OperationColumns() {
  using arrow::field;
  const auto& text = arrow::utf8();
  return ToColumns(
      {field("account_id", text), field("workspace_id", text), field("start_time", Timestamp()),
       field("end_time", Timestamp()), field("metastore_name", text), field("metastore_id", text),
       field("catalog_name", text), field("schema_name", text), field("table_id", text),
       field("table_name", text), field("operation_type", text), field("operation_id", text),
       field("operation_status", text), field("operation_metrics", TextMap()),
       field("usage_unit", text), field("usage_quantity", arrow::decimal128(38, 12))});
}

Json CellOf(const Operation& operation, std::string_view column, const std::string& metastore) {
  // Empty rather than NULL, so that a table without a name still joins.
  const FullName& name = operation.name;
  if (column == "catalog_name") return name.empty() ? "" : name.front();
  if (column == "schema_name")
    return name.empty() ? "" : Join({name.begin() + 1, name.end() - 1}, ".");
  if (column == "table_name") return name.empty() ? operation.table.ToString() : name.back();
  if (column == "start_time") return ToMicros(operation.started);
  if (column == "end_time") return ToMicros(operation.ended);
  if (column == "metastore_name") return "lakesweep";
  if (column == "metastore_id") return metastore;
  if (column == "table_id") return operation.table_id;
  if (column == "operation_type") return operation.type;
  if (column == "operation_id") return operation.id;
  if (column == "operation_status") return operation.status();
  if (column == "usage_unit") return "ESTIMATED_DBU";
  if (column == "usage_quantity") return Format("{:.12f}", operation.usage);
  if (column != "operation_metrics") return nullptr;
  Json metrics = operation.metrics;
  if (!operation.error_class.empty())
    metrics.update({{"error_class", operation.error_class}, {"error", operation.error}});
  return metrics;
}

bool MayMatch(History& history, History::Page page, const Predicate& filter) {
  const auto is_time = [](const Field& column) { return column.type == Type::kTimestamp; };
  if (std::ranges::none_of(filter.columns, is_time)) return true;
  const auto times = history.ReadTimes(page);
  return times && filter.JudgeBy([&](std::span<const Field* const> path) {
    return is_time(*path.back())
               ? Bounds{ToMicros(times->first), ToMicros(times->second), /*may_have_nulls=*/false}
               : Bounds();
  }) != Match::kNone;
}

RowSource OpenOperations(OperationRange range, const Schema& wanted, const Predicate& filter,
                         const StatementContext& scope) {
  History history(scope.catalog.home());
  std::vector<History::Page> pages = history.ListPages(range.first, range.second);
  std::erase_if(pages, [&](History::Page page) { return !MayMatch(history, page, filter); });
  // An operation has only one of its table's names.
  std::set<std::pair<Location, std::string>> granted;
  if (scope.caller != nullptr) {
    for (const TableStatus& table :
         StatusReader(scope.catalog, scope.caller, scope.context.clock.Now()).ReadAll()) {
      if (!table.state.table_id.empty()) granted.emplace(table.state.table, table.state.table_id);
    }
  }
  const auto read = [&scope, wanted, pages, granted,
                     metastore = history.ReadMetastoreId()](size_t page) -> Batches {
    RowBuilder rows(ToArrowFields(wanted));
    History(scope.catalog.home()).VisitPage(pages[page], [&](const Operation& operation) {
      if (scope.caller != nullptr && !granted.contains({operation.table, operation.table_id}) &&
          !scope.caller->Sees(operation.name))
        return;
      Json row = Json::object();
      for (const Field& column : wanted)
        row[column.name] = CellOf(operation, column.name, metastore);
      rows.Append(row);
    });
    co_yield Unwrap(rows.Finish()->CombineChunksToBatch());
  };
  return {arrow::schema(ToArrowFields(wanted)), pages.size(), read};
}

Schema StateColumns() {
  using arrow::field;
  const auto& text = arrow::utf8();
  return ToColumns({field("table_name", text), field("policy", text), field("verdict", text),
                    field("checked_at", Timestamp()), field("deadline", Timestamp()),
                    field("last_run", Timestamp()), field("last_success", Timestamp()),
                    field("next_run", Timestamp()), field("last_error", text),
                    field("table_id", text), field("checked_version", arrow::int64()),
                    field("out_of_date", arrow::boolean()), field("attention", text),
                    field("next_step", text)});
}

Result ReadTableStates(const StatementContext& scope) {
  RowBuilder rows(ToArrowFields(StateColumns()));
  const auto time = [](const std::optional<Instant>& instant) {
    return OrNull(instant.transform(ToMicros));
  };
  for (const TableStatus& table :
       StatusReader(scope.catalog, scope.caller, scope.context.clock.Now()).ReadAll()) {
    if (table.is_idle()) continue;
    const TableState& state = table.state;
    Json row = table.DescribeConcerns();
    row.update({{"table_name", table.name},
                {"policy", OrNull(table.policy)},
                {"verdict", OrNull(table.verdict)},
                {"checked_at", time(table.checked)},
                {"deadline", time(state.deadline)},
                {"last_run", time(state.last_run)},
                {"last_success", time(state.last_success)},
                {"next_run", time(table.next_pass)},
                {"last_error", state.last_error.empty() ? Json() : Json(state.last_error)},
                {"table_id", state.table_id.empty() ? Json() : Json(state.table_id)},
                {"checked_version", state.receipt.value("version", Json())},
                {"out_of_date", table.is_out_of_date}});
    rows.Append(row);
  }
  return rows.Finish();
}

}  // namespace

void DefineSystemTables(StatementContext& scope, OperationRange unseen) {
  const auto all = [&scope](const Schema& wanted, const Predicate& filter) {
    return OpenOperations({0, History(scope.catalog.home()).ReadLastNumber()}, wanted, filter,
                          scope);
  };
  const auto recent = [&scope, unseen](const Schema& wanted, const Predicate& filter) {
    return OpenOperations(unseen, wanted, filter, scope);
  };
  const auto states = [&scope](const Schema& /*wanted*/, const Predicate& /*filter*/) {
    return RowSource::Of(ReadTableStates(scope));
  };
  scope.queries.DefineView("system.storage.predictive_optimization_operations_history",
                           {OperationColumns(), all});
  scope.queries.DefineView("system.lakesweep.new_operations", {OperationColumns(), recent});
  scope.queries.DefineView("system.lakesweep.tables", {StateColumns(), states});
}

}  // namespace lakesweep::sql
