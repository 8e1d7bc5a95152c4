// REORG and OPTIMIZE.

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/arrow_json.h"
#include "lifecycle/clock_skew.h"
#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/rewrite/optimize.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "sql/statement_context.h"

namespace lakesweep::sql {
namespace {

// What a file is, if it was written before the table was partitioned by a column, and so may hold
// any value.
enum class Unpartitioned : uint8_t { kTaken, kLeft };

std::function<bool(const LiveFile&)> InPartitions(const Table& table, TokenSpan where,
                                                  Unpartitioned unpartitioned,
                                                  StatementContext& scope) {
  const TableInfo& info = table.info();
  Predicate predicate = scope.queries.Compile(where, info.layout->schema, "target");
  for (const Field& column : predicate.columns) {
    if (std::ranges::contains(info.partition_columns, column.name)) continue;
    throw Failed("DELTA_NON_PARTITION_COLUMN_REFERENCE",
                 "{}'s WHERE takes only partition columns, and {} is not one.", scope.progress.step,
                 column.name);
  }
  return [unpartitioned, predicate = std::move(predicate)](const LiveFile& file) {
    arrow::ArrayVector cells;
    for (const Field& column : predicate.columns) {
      const auto value = file.scan.constants.find(column.name);
      if (value == file.scan.constants.end()) return unpartitioned == Unpartitioned::kTaken;
      cells.push_back(RepeatValue(column, value->second, 1));
    }
    const auto row =
        arrow::RecordBatch::Make(arrow::schema(ToArrowFields(predicate.columns)), 1, cells);
    return !expr::SelectRows(predicate.condition, *row, std::array{RowRange{0, 1}}).empty();
  };
}

Json DescribeSizes(const std::vector<int64_t>& sizes) {
  const int64_t total = std::ranges::fold_left(sizes, int64_t{0}, std::plus());
  Json described = {{"avg", 0.0}, {"totalFiles", sizes.size()}, {"totalSize", total}};
  if (sizes.empty()) return described;
  described.update({{"min", std::ranges::min(sizes)},
                    {"max", std::ranges::max(sizes)},
                    {"avg", static_cast<double>(total) / static_cast<double>(sizes.size())}});
  return described;
}

// With the names that Delta's OPTIMIZE has.
Result ToOptimizeResult(const Location& root, const OptimizeMetrics& done, const StepReport& report,
                        Instant started, Instant ended) {
  using arrow::field;
  const auto& count = arrow::int64();
  const auto sizes =
      arrow::struct_({field("min", count), field("max", count), field("avg", arrow::float64()),
                      field("totalFiles", count), field("totalSize", count)});
  const auto vectors = arrow::struct_(
      {field("numDeletionVectorsRemoved", count), field("numDeletionVectorRowsRemoved", count)});
  RowBuilder rows(
      {field("path", arrow::utf8()),
       field("metrics",
             arrow::struct_({field("numFilesAdded", count), field("numFilesRemoved", count),
                             field("filesAdded", sizes), field("filesRemoved", sizes),
                             field("partitionsOptimized", count), field("numBins", count),
                             field("totalConsideredFiles", count),
                             field("totalFilesSkipped", count), field("startTimeMs", count),
                             field("endTimeMs", count), field("deletionVectorStats", vectors)}))});
  rows.Append(
      {{"path", root.ToString()},
       {"metrics",
        {{"numFilesAdded", report.files_added},
         {"numFilesRemoved", report.files_removed},
         {"filesAdded", DescribeSizes(done.sizes_added)},
         {"filesRemoved", DescribeSizes(done.sizes_removed)},
         {"partitionsOptimized", done.partitions},
         {"numBins", report.files_added},
         {"totalConsideredFiles", done.files_considered},
         {"totalFilesSkipped", std::max<int64_t>(0, done.files_considered - report.files_removed)},
         {"startTimeMs", ToMillis(started)},
         {"endTimeMs", ToMillis(ended)},
         {"deletionVectorStats",
          {{"numDeletionVectorsRemoved", done.files_with_deletes},
           {"numDeletionVectorRowsRemoved", report.rows}}}}}});
  return rows.Finish();
}

}  // namespace

Result Execute(const Reorg& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  RequireSoundClock(*table, scope.context);
  const auto plan = [&] {
    RewritePlan purge = PlanPurge(*table, scope.context, PurgeScope::kDroppedColumnsToo);
    if (statement.where.empty()) return purge;
    purge.LeaveOut(
        std::not_fn(InPartitions(*table, statement.where, Unpartitioned::kTaken, scope)));
    purge.description = Redact(statement.where);
    return purge;
  };
  const StepReport& report = scope.progress;
  RunRewrite(*table, scope.context, plan, scope.progress);
  return CountsRow({{"num_purged_rows", report.rows},
                    {"num_removed_files", report.files_removed},
                    {"num_added_files", report.files_added},
                    {"num_removed_bytes", report.bytes_removed},
                    {"num_added_bytes", report.bytes_added}});
}

Result Execute(const Optimize& statement, StatementContext& scope) {
  const Instant started = scope.context.clock.Now();
  const auto table = scope.Open(statement.table);
  DryRun dry_run;
  Context context = scope.context;
  StepReport planned{scope.progress.step};
  if (statement.dry_run)
    context.dry_run = &dry_run;
  else
    RequireSoundClock(*table, context);
  OptimizeRequest request{.description = Redact(statement.where)};
  if (!statement.where.empty())
    request.wants = InPartitions(*table, statement.where, Unpartitioned::kLeft, scope);
  StepReport& report = statement.dry_run ? planned : scope.progress;
  const OptimizeMetrics metrics = lakesweep::Optimize(*table, request, context, report);
  return ToOptimizeResult(table->info().root, metrics, report, started, context.clock.Now());
}

}  // namespace lakesweep::sql
