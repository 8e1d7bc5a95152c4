#include "datafile/rewrite/added_column.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/statistics.h>

#include "base/arrow_status.h"
#include "datafile/parquet/hybrid_encoding.h"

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

// DELTA_BINARY_PACKED for `count` numbers that rise by `step`. Equal differences take no bits.
std::string EncodeProgression(int64_t first, int64_t step, int64_t count) {
  constexpr int kBlockValues = 128;
  constexpr int kMiniblocks = 4;
  const auto zigzag = [](int64_t n) { return (static_cast<uint64_t>(n) << 1) ^ (n >> 63); };
  std::string bytes;
  for (const uint64_t number : std::to_array<uint64_t>(
           {kBlockValues, kMiniblocks, static_cast<uint64_t>(count), zigzag(first)}))
    hybrid::AppendVarint(number, bytes);
  for (int64_t left = count - 1; left > 0; left -= kBlockValues) {
    hybrid::AppendVarint(zigzag(step), bytes);
    bytes.append(kMiniblocks, '\0');
  }
  return bytes;
}

void FillProgression(int64_t first, int64_t step, int64_t rows, ChunkEncoder& encoder) {
  constexpr int64_t kPageRows = 20'000;
  const auto statistics = [&](int64_t begin, int64_t end) {
    const auto bounds = parquet::MakeStatistics<parquet::Int64Type>(&encoder.column());
    bounds->Update(std::array{first + (begin * step), first + ((end - 1) * step)}.data(), 2, 0);
    return bounds->Encode();
  };
  const std::vector<int16_t> present(std::min(rows, kPageRows), 1);
  for (int64_t begin = 0; begin < rows; begin += kPageRows) {
    const int64_t count = std::min(kPageRows, rows - begin);
    encoder.WritePage({}, std::span(present).first(count),
                      {parquet::Encoding::DELTA_BINARY_PACKED,
                       EncodeProgression(first + (begin * step), step, count)},
                      statistics(begin, begin + count));
  }
  encoder.SetStatistics(statistics(0, rows));
}

void FillLineage(const DataFile& file, int group, const AddedColumn& column,
                 std::span<const RowRange> kept, ChunkEncoder& encoder) {
  const bool counted = column.fill == AddedColumn::Fill::kStoredOrCounted;
  const int64_t base = std::get<int64_t>(column.value.value_or(int64_t{0}));
  const bool has_updates =
      column.updated != nullptr && column.updated->CountIn(file.parquet().group(group)) > 0;
  if (file.Find(column.field) == nullptr && !has_updates && (kept.size() == 1 || !counted)) {
    const int64_t step = counted ? 1 : 0;
    return FillProgression(base + (kept.front().begin * step), step, CountRows(kept), encoder);
  }
  auto& writer = static_cast<parquet::Int64Writer&>(encoder.writer());
  int64_t first = file.parquet().group(group).begin;
  std::vector<int64_t> values;
  std::vector<int16_t> present;
  file.Read(group, {&column.field, 1}, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    const auto stored = std::static_pointer_cast<arrow::Int64Array>(batch->column(0));
    const int64_t end = first + batch->num_rows();
    values.clear();
    present.clear();
    const std::vector<RowRange> unchanged =
        has_updates ? column.updated->GapsIn({first, end}) : std::vector<RowRange>{{first, end}};
    auto next_unchanged = unchanged.begin();
    for (; !kept.empty() && kept.front().begin < end; kept = kept.subspan(1)) {
      const RowRange range = kept.front();
      for (int64_t row = std::max(range.begin, first); row < std::min(range.end, end); ++row) {
        while (next_unchanged != unchanged.end() && next_unchanged->end <= row) ++next_unchanged;
        present.push_back(next_unchanged != unchanged.end() && next_unchanged->begin <= row ? 1
                                                                                            : 0);
        if (present.back() == 0) continue;
        const int64_t implied = counted ? base + row : base;
        values.push_back(stored->IsValid(row - first) ? stored->Value(row - first) : implied);
      }
      if (range.end > end) break;
    }
    writer.WriteBatch(std::ssize(present), present.data(), nullptr, values.data());
    first = end;
  });
}

}  // namespace

void FillAddedColumn(const DataFile& file, int group, const AddedColumn& column,
                     std::span<const RowRange> kept, ChunkEncoder& encoder) {
  if (column.fill != AddedColumn::Fill::kConstant)
    return FillLineage(file, group, column, kept, encoder);
  FillConstant(column, CountRows(kept), encoder.writer());
}

}  // namespace lakesweep
