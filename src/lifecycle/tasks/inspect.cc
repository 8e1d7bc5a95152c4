#include "lifecycle/tasks/inspect.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>

#include "base/error.h"
#include "datafile/data_file.h"
#include "datafile/rewrite/kept_fields.h"

namespace lakesweep {
namespace {

bool IsPositionDeletes(const DataFile& file) {
  const auto& fields = file.parquet().fields();
  return fields.size() == 2 && fields[0].field->name() == "file_path" &&
         fields[1].field->name() == "pos";
}

// A column that a file lacks reads as NULL, which would pass for "no such row".
void RequireUnderstood(const InspectTask& task, const DataFile& file) {
  const auto is_stored = [&](const Field& column) { return file.Find(column) != nullptr; };
  if (std::ranges::none_of(task.layout->schema, is_stored))
    throw Failed("FOREIGN_COLUMNS", "It has none of the table's columns.");
  for (const auto& predicate : {task.sought, task.held}) {
    if (!predicate) continue;
    for (const Field& column : predicate->columns) {
      const bool is_partition = std::ranges::contains(task.partition_columns, column.name) ||
                                task.file.location.key().contains("/" + column.name + "=");
      if (is_partition && !is_stored(column) && file.FindConstant(column) == nullptr)
        throw Failed("UNKNOWN_PARTITION", "Nothing tells its value of {}.", column.name);
    }
  }
}

Tally TallyRows(const InspectTask& task, const DataFile& file, const PositionSet& rows) {
  Tally tally{.rows = rows.size()};
  if (!task.overdue_below) return tally;
  const bool is_date = task.sought->columns.at(0).type == Type::kDate;
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    const RowRange range = file.parquet().group(group);
    if (rows.CountIn(range) == 0) continue;
    int64_t first = range.begin;
    file.Read(group, task.sought->columns, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
      const arrow::ArrayData& values = *batch->column_data(0);
      const int64_t end = first + batch->num_rows();
      std::vector<RowRange> gaps = rows.GapsIn({first, end});
      gaps.push_back({end, end});
      int64_t row = first;
      for (const RowRange gap : gaps) {
        for (; row < gap.begin; ++row) {
          const int64_t value = is_date ? values.GetValues<int32_t>(1)[row - first]
                                        : values.GetValues<int64_t>(1)[row - first];
          tally.overdue += value < *task.overdue_below ? 1 : 0;
          tally.oldest = std::min(tally.oldest.value_or(value), value);
        }
        row = gap.end;
      }
      first = end;
    });
  }
  return tally;
}

PositionSet Without(PositionSet rows, const PositionSet& others) {
  rows.Remove(others);
  return rows;
}

}  // namespace

void Tally::Add(const Tally& other) {
  rows += other.rows;
  overdue += other.overdue;
  if (other.oldest) oldest = std::min(oldest.value_or(*other.oldest), *other.oldest);
}

InspectResult Inspect(const InspectTask& task, ObjectStore& store) try {
  const DataFile file(store, *task.layout, task.file);
  if (task.is_non_live && IsPositionDeletes(file)) return {};
  if (task.is_non_live) RequireUnderstood(task, file);
  const PositionSet sought = task.sought ? task.sought->SelectStored(file) : PositionSet();
  const PositionSet held = task.held ? task.held->SelectStored(file) : PositionSet();
  const PositionSet live = Without(sought, file.hidden());
  const PositionSet free = Without(live, held);
  return {.live = TallyRows(task, file, free),
          .live_held = TallyRows(task, file, Without(live, free)),
          .hidden = TallyRows(task, file, Without(sought, live)),
          .stored_rows = file.parquet().rows(),
          .hidden_rows = file.hidden().size(),
          .has_held_rows = held.size() > 0,
          .has_dropped_fields = !task.is_non_live && HasDroppedFields(file)};
} catch (const std::exception&) {
  const Error error = FileError(task.file.location);
  if (error.kind() == ErrorKind::kRetryable) throw Error(error);
  return {.problem = error.kind() == ErrorKind::kNotFound ? "FILE_NOT_FOUND" : error.error_class()};
}

}  // namespace lakesweep
