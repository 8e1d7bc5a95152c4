#include "datafile/chunk_filter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

namespace lakesweep {
namespace {

constexpr int64_t kBatch = 4096;

// Answers, for rows in rising order, which are kept.
class KeptRows {
 public:
  explicit KeptRows(std::span<const RowRange> ranges) : ranges_(ranges) {}

  bool ContainsAll(RowRange rows) {
    while (!ranges_.empty() && ranges_.front().end <= rows.begin) ranges_ = ranges_.subspan(1);
    return !ranges_.empty() && ranges_.front().begin <= rows.begin &&
           rows.end <= ranges_.front().end;
  }
  bool Contains(int64_t row) { return ContainsAll({row, row + 1}); }
  bool exhausted() const { return ranges_.empty(); }

 private:
  std::span<const RowRange> ranges_;
};

template <typename T>
struct Batch {
  std::array<int16_t, kBatch> definitions{};
  std::array<int16_t, kBatch> repetitions{};
  std::array<T, kBatch> values{};
  int64_t level_count = 0;
  int64_t value_count = 0;

  // Moves the kept rows to the front. `row` is the last row seen, which this batch may continue.
  void Compact(int16_t max_definition, KeptRows& kept, int64_t& row) {
    int64_t levels_out = 0;
    int64_t values_out = 0;
    int64_t values_in = 0;
    for (int64_t i = 0; i < level_count; ++i) {
      if (repetitions[i] == 0) ++row;
      const bool has_value = definitions[i] == max_definition;
      if (kept.Contains(row)) {
        definitions[levels_out] = definitions[i];
        repetitions[levels_out++] = repetitions[i];
        if (has_value) values[values_out++] = values[values_in];
      }
      if (has_value) ++values_in;
    }
    level_count = levels_out;
    value_count = values_out;
  }

  void WriteShape(parquet::ColumnWriter& writer) {
    const parquet::ColumnDescriptor& column = *writer.descr();
    const auto null = static_cast<int16_t>(column.max_definition_level() - 1);
    int64_t count = 0;
    for (int64_t i = 0; i < level_count; ++i) {
      if (repetitions[i] > column.max_repetition_level()) continue;
      definitions[count] = std::min(definitions[i], null);
      repetitions[count++] = repetitions[i];
    }
    const int32_t no_value = 0;
    static_cast<parquet::Int32Writer&>(writer).WriteBatch(count, definitions.data(),
                                                          repetitions.data(), &no_value);
  }

  bool HasNan() const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::any_of(values.begin(), values.begin() + value_count,
                         [](T value) { return std::isnan(value); });
    }
    return false;
  }
};

template <typename Physical>
void Filter(parquet::ColumnReader& source, int64_t first_row, KeptRows kept, ChunkContent content,
            ChunkEncoder& encoder) {
  auto& reader = static_cast<parquet::TypedColumnReader<Physical>&>(source);
  const bool flat = reader.descr()->max_repetition_level() == 0;
  const auto batch = std::make_unique<Batch<typename Physical::c_type>>();
  int64_t row = first_row - 1;
  while (!kept.exhausted() && reader.HasNext()) {
    batch->level_count =
        reader.ReadBatch(kBatch, batch->definitions.data(), batch->repetitions.data(),
                         batch->values.data(), &batch->value_count);
    if (batch->level_count == 0) break;
    if (flat && kept.ContainsAll({row + 1, row + 1 + batch->level_count})) {
      row += batch->level_count;
    } else {
      batch->Compact(reader.descr()->max_definition_level(), kept, row);
    }
    if (batch->level_count == 0) continue;
    if (content == ChunkContent::kShapeOnly) {
      batch->WriteShape(encoder.writer());
      continue;
    }
    if (batch->HasNan()) encoder.OmitBounds();
    static_cast<parquet::TypedColumnWriter<Physical>&>(encoder.writer())
        .WriteBatch(batch->level_count, batch->definitions.data(), batch->repetitions.data(),
                    batch->values.data());
  }
}

auto FilterFor(parquet::Type::type type) {
  switch (type) {
    case parquet::Type::BOOLEAN:
      return Filter<parquet::BooleanType>;
    case parquet::Type::INT32:
      return Filter<parquet::Int32Type>;
    case parquet::Type::INT64:
      return Filter<parquet::Int64Type>;
    case parquet::Type::INT96:
      return Filter<parquet::Int96Type>;
    case parquet::Type::FLOAT:
      return Filter<parquet::FloatType>;
    case parquet::Type::DOUBLE:
      return Filter<parquet::DoubleType>;
    case parquet::Type::BYTE_ARRAY:
      return Filter<parquet::ByteArrayType>;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return Filter<parquet::FLBAType>;
    default:
      throw Failed("CORRUPT_FILE", "A column has an unknown physical type.");
  }
}

}  // namespace

void FilterChunk(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
                 ChunkContent content, ChunkEncoder& encoder) {
  const auto reader = file.pages().RowGroup(group)->Column(leaf);
  FilterFor(reader->type())(*reader, file.group(group).begin, KeptRows(kept), content, encoder);
}

}  // namespace lakesweep
