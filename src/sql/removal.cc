// DELETE and VACUUM.

#include <algorithm>
#include <map>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "lifecycle/clock_skew.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/vacuum/vacuum.h"
#include "sql/statement_context.h"

namespace lakesweep::sql {
namespace {

void RequireSameColumns(const Predicate& predicate, const Schema& schema) {
  for (const Field& column : predicate.columns) {
    const Field* now = FindField(schema, column.name);
    if (now != nullptr && now->stored_name == column.stored_name &&
        TypeName(*now) == TypeName(column))
      continue;
    throw Retryable("DELTA_METADATA_CHANGED", "Another writer changed column {} meanwhile.",
                    column.name);
  }
}

std::vector<InventoryRow> ToInventory(const arrow::Table& rows) {
  const Schema expected = {Field::Of("path", Type::kString), Field::Of("length", Type::kLong),
                           Field::Of("isDir", Type::kBoolean),
                           Field::Of("modificationTime", Type::kLong)};
  const auto invalid = [] {
    return Failed("DELTA_INVALID_INVENTORY_SCHEMA",
                  "An inventory needs the columns path STRING, length BIGINT, isDir BOOLEAN and "
                  "modificationTime BIGINT (in milliseconds), with no NULL.");
  };
  Schema given;
  for (const auto& field : rows.fields()) given.push_back(FromArrowField(*field));
  std::vector<const Field*> columns;
  for (const Field& wanted : expected) {
    const Field* column = columns.emplace_back(FindField(given, wanted.name));
    if (column == nullptr ||
        (IsInteger(wanted.type) ? !IsInteger(column->type) : column->type != wanted.type)) {
      throw invalid();
    }
  }
  std::vector<InventoryRow> inventory;
  for (const auto& next : arrow::TableBatchReader(rows)) {
    const auto batch = Unwrap(next);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto cell = [&](size_t i) {
        auto value =
            ValueAt(*columns[i], *batch->column(static_cast<int>(columns[i] - given.data())), row);
        if (!value) throw invalid();
        return *std::move(value);
      };
      inventory.push_back({std::get<std::string>(cell(0)), std::get<int64_t>(cell(1)),
                           std::get<int64_t>(cell(2)) != 0,
                           FromMillis(std::get<int64_t>(cell(3)))});
    }
  }
  return inventory;
}

}  // namespace

Result Execute(const Delete& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  table->Require(Access::kDelete);
  RequireSoundClock(*table, scope.context);
  // Compiled once: on a later attempt, a subquery would no longer see the rows deleted so far.
  const Predicate predicate =
      scope.queries.Compile(statement.where, table->info().layout->schema, statement.alias);
  const auto plan = [&] {
    RequireSameColumns(predicate, table->info().layout->schema);
    RewritePlan planned =
        PlanEdit(*table, scope.context, {.parts = {{std::make_shared<Predicate>(predicate)}}},
                 ZonelessTime::kUtc);
    planned.description = Redact(statement.where);
    planned.checks_values_first = expr::MayFail(predicate.condition);
    return planned;
  };
  RunRewrite(*table, scope.context, plan, scope.progress);
  if (scope.progress.has_changes()) {
    scope.context.reporter.Note(
        Format("The rows' bytes stay in storage until {}a VACUUM after the retention.",
               scope.progress.files_marked > 0 ? "a PURGE, and then " : ""));
  }
  if (const Holds holds = HoldsInForce(*table, scope.context); !holds.empty())
    scope.context.reporter.Warn(Format("Any rows under {} were kept.", DescribeHolds(holds)));
  return CountsRow({{"num_affected_rows", scope.progress.rows}});
}

Result Execute(const Vacuum& statement, StatementContext& scope) {
  const Traffic before = scope.context.store.traffic();
  VacuumRequest request{statement.mode, statement.retain};
  if (!statement.inventory.empty())
    request.inventory = ToInventory(*scope.queries.Run(statement.inventory));
  const auto table = scope.Open(statement.table);
  if (!statement.dry_run) RequireSoundClock(*table, scope.context);
  const Location root = table->info().root;
  const VacuumPlan plan =
      PlanOnNewest(*table, [&] { return PlanVacuum(*table, request, scope.context); });
  RowBuilder rows({arrow::field("path", arrow::utf8())});
  if (statement.dry_run) {
    for (const ObjectInfo& object : plan.garbage.objects())
      rows.Append({{"path", root.Child(object.key).ToString()}});
    for (const auto& [folder, files] : plan.garbage_elsewhere) {
      for (const ObjectInfo& file : files.objects())
        rows.Append({{"path", folder.Child(file.key).ToString()}});
    }
    scope.context.reporter.Note(
        Format("Would delete {} ({}).", Count(plan.files, "file"), Count(plan.bytes, "byte")));
    return rows.Finish();
  }
  StepReport& report = scope.progress;
  lakesweep::Vacuum(*table, plan, Audit::kAlways, scope.context, report);
  const int64_t requests = (scope.context.store.traffic() - before).requests;
  if (requests > 0) report.detail += "; " + Count(requests, "request");
  scope.context.reporter.Note(
      Format("Deleted {} ({}); {}.{}", Count(report.files_removed, "file"),
             Count(report.bytes_removed, "byte"), report.detail,
             table->Find<TransactionLog>() != nullptr
                 ? " VACUUM leaves the log alone: `lakesweep run` cleans it."
                 : ""));
  rows.Append({{"path", root.ToString()}});
  return rows.Finish();
}

}  // namespace lakesweep::sql
