#include "datafile/added_column.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"

namespace lakesweep {
namespace {

void FillConstant(const AddedColumn& column, int64_t rows, parquet::ColumnWriter& writer) {
  const int64_t step = std::min<int64_t>(rows, 4096);
  const auto values = RepeatValue(column.field, column.value, step);
  const std::vector<int16_t> levels(step, column.value ? 1 : 0);
  const auto properties = parquet::default_arrow_writer_properties();
  parquet::ArrowWriteContext context(arrow::default_memory_pool(), properties.get());
  for (int64_t left = rows; left > 0; left -= step) {
    const int64_t count = std::min(left, step);
    Check(writer.WriteArrow(levels.data(), nullptr, count, *values->Slice(0, count), &context,
                            /*leaf_field_nullable=*/true));
  }
}

void FillLineage(const DataFile& file, int group, const AddedColumn& column,
                 std::span<const RowRange> kept, parquet::Int64Writer& writer) {
  const bool counted = column.fill == AddedColumn::Fill::kStoredOrCounted;
  const int64_t base = std::get<int64_t>(column.value.value_or(int64_t{0}));
  int64_t first = file.parquet().group(group).begin;
  std::vector<int64_t> values;
  file.Read(group, {&column.field, 1}, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    const auto stored = std::static_pointer_cast<arrow::Int64Array>(batch->column(0));
    const int64_t end = first + batch->num_rows();
    values.clear();
    for (; !kept.empty() && kept.front().begin < end; kept = kept.subspan(1)) {
      const RowRange range = kept.front();
      for (int64_t row = std::max(range.begin, first); row < std::min(range.end, end); ++row) {
        const int64_t implied = counted ? base + row : base;
        values.push_back(stored->IsValid(row - first) ? stored->Value(row - first) : implied);
      }
      if (range.end > end) break;
    }
    const std::vector<int16_t> present(values.size(), 1);
    writer.WriteBatch(std::ssize(values), present.data(), nullptr, values.data());
    first = end;
  });
}

}  // namespace

void FillAddedColumn(const DataFile& file, int group, const AddedColumn& column,
                     std::span<const RowRange> kept, ChunkEncoder& encoder) {
  if (column.fill != AddedColumn::Fill::kConstant) {
    return FillLineage(file, group, column, kept,
                       static_cast<parquet::Int64Writer&>(encoder.writer()));
  }
  int64_t rows = 0;
  for (const RowRange range : kept) rows += range.size();
  FillConstant(column, rows, encoder.writer());
}

}  // namespace lakesweep
