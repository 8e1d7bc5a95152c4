#include "datafile/parquet/summary.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include "base/time.h"
#include "datafile/conform.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

template <typename T>
std::optional<T> Load(std::string_view bytes) {
  if (bytes.size() != sizeof(T)) return std::nullopt;
  T value{};
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

std::optional<Value> Times(int64_t number, int64_t factor) {
  if (__builtin_mul_overflow(number, factor, &number)) return std::nullopt;
  return number;
}

std::optional<Value> FromTimestamp(int64_t number, const parquet::LogicalType& type) {
  using Unit = parquet::LogicalType::TimeUnit;
  const auto unit = dynamic_cast<const parquet::TimestampLogicalType&>(type).time_unit();
  if (unit == Unit::NANOS) return number / 1000;
  return Times(number, unit == Unit::MILLIS ? 1000 : 1);
}

std::optional<Value> FromInteger(const Field& field, const parquet::ColumnDescriptor& column,
                                 int64_t number) {
  const parquet::LogicalType& type = *column.logical_type();
  if (column.sort_order() != parquet::SortOrder::SIGNED) return std::nullopt;
  if (type.is_date()) {
    if (field.type == Type::kTimestampNtz) return Times(number, kMicrosPerDay);
    return field.type == Type::kDate ? std::optional<Value>(number) : std::nullopt;
  }
  if (type.is_timestamp()) {
    return IsTime(field.type) && field.type != Type::kDate ? FromTimestamp(number, type)
                                                           : std::nullopt;
  }
  if (field.type == Type::kDecimal) {
    return RescaleDecimal(field, number, type.is_decimal() ? column.type_scale() : 0);
  }
  if (IsInteger(field.type) && !type.is_decimal()) return number;
  return std::nullopt;
}

std::optional<Value> FromBytes(const Field& field, const parquet::ColumnDescriptor& column,
                               const std::string& bytes) {
  if (!column.logical_type()->is_decimal()) {
    return field.type == Type::kString ? std::optional<Value>(bytes) : std::nullopt;
  }
  const auto unscaled = UnscaledFromBigEndian(bytes);
  if (field.type != Type::kDecimal || !unscaled) return std::nullopt;
  return RescaleDecimal(field, *unscaled, column.type_scale());
}

std::optional<Value> FromFloat(const Field& field, double number) {
  const bool usable = field.type == Type::kFloat || field.type == Type::kDouble;
  return usable && std::isfinite(number) ? std::optional<Value>(number) : std::nullopt;
}

std::optional<Value> DecodeBound(const Field& field, const parquet::ColumnDescriptor& column,
                                 const std::string& bytes) {
  const auto integer = [&](int64_t number) { return FromInteger(field, column, number); };
  const auto real = [&](double number) { return FromFloat(field, number); };
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return Load<int32_t>(bytes).and_then(integer);
    case parquet::Type::INT64:
      return Load<int64_t>(bytes).and_then(integer);
    case parquet::Type::FLOAT:
      return Load<float>(bytes).and_then(real);
    case parquet::Type::DOUBLE:
      return Load<double>(bytes).and_then(real);
    case parquet::Type::BYTE_ARRAY:
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return FromBytes(field, column, bytes);
    default:
      return std::nullopt;
  }
}

// INT96 has no usable statistics, and without bounds every later pass would read the file again.
ColumnSummary ScanInt96(const ParquetFile& file, int group, int leaf) {
  constexpr int64_t kBatch = 4096;
  std::vector<parquet::Int96> values(kBatch);
  std::vector<int16_t> levels(kBatch);
  file.Expect(group, {&leaf, 1});
  const auto column = file.pages().RowGroup(group)->Column(leaf);
  auto& reader = static_cast<parquet::Int96Reader&>(*column);
  int64_t min = INT64_MAX;
  int64_t max = INT64_MIN;
  int64_t rows = 0;
  int64_t nulls = 0;
  while (reader.HasNext()) {
    int64_t present = 0;
    const int64_t read = reader.ReadBatch(kBatch, levels.data(), nullptr, values.data(), &present);
    rows += read;
    nulls += read - present;
    for (const parquet::Int96& value : std::span(values).first(present)) {
      min = std::min(min, parquet::Int96GetMicroSeconds(value));
      max = std::max(max, parquet::Int96GetMicroSeconds(value));
    }
  }
  // This reader stops at an empty page, and bounds of only some rows would be wrong.
  if (rows != file.group(group).size()) return {};
  if (min > max) return {.nulls = nulls};
  return {.min = min, .max = max, .nulls = nulls};
}

ColumnSummary SummarizeLeaf(const ParquetFile& file, int leaf, const Field& field) {
  const bool is_int96 =
      file.metadata().schema()->Column(leaf)->physical_type() == parquet::Type::INT96;
  ColumnSummary all{.nulls = 0};
  bool bounded = true;
  for (int group = 0; group < file.group_count(); ++group) {
    const ColumnSummary part = is_int96 && IsTime(field.type) && field.type != Type::kDate
                                   ? ScanInt96(file, group, leaf)
                                   : SummarizeChunk(file, group, leaf, field);
    all.nulls = all.nulls && part.nulls ? std::optional(*all.nulls + *part.nulls) : std::nullopt;
    if (part.nulls == file.group(group).size()) continue;
    bounded = bounded && part.min && part.max;
    all.min = all.min ? std::min(all.min, part.min) : part.min;
    all.max = std::max(all.max, part.max);
  }
  return bounded ? all : ColumnSummary{.nulls = all.nulls};
}

void SummarizeFields(const ParquetFile& file, const FileLayout& layout, const Schema& fields,
                     const std::vector<StoredField>& stored, std::vector<std::string>& path,
                     std::vector<ColumnSummary>& summaries) {
  const arrow::FieldVector stored_fields = ArrowFieldsOf(stored);
  for (const Field& field : fields) {
    const auto index = FindStored(layout, field, stored_fields);
    // Its rows read as the default, so they must not be counted as nulls.
    if (!index && HasDefault(layout, field)) continue;
    path.push_back(field.stored_name);
    if (field.type == Type::kStruct) {
      SummarizeFields(file, layout, field.children,
                      index ? stored[*index].children : std::vector<StoredField>(), path,
                      summaries);
    } else if (!index || stored[*index].is_leaf()) {
      summaries.push_back(index ? SummarizeLeaf(file, stored[*index].column_index, field)
                                : ColumnSummary{.nulls = file.rows()});
      summaries.back().path = path;
    }
    path.pop_back();
  }
}

}  // namespace

ColumnSummary SummarizeChunk(const ParquetFile& file, int group, int leaf, const Field& field) {
  const parquet::ColumnDescriptor& column = *file.metadata().schema()->Column(leaf);
  const Thrift* raw =
      file.chunk(group, leaf).At(ids::chunk::kMetaData).Find(ids::column::kStatistics);
  ColumnSummary summary;
  if (raw != nullptr) summary.nulls = raw->FindNumber(ids::statistics::kNullCount);
  if (column.max_definition_level() == 0) summary.nulls = 0;
  if (summary.nulls && (*summary.nulls < 0 || *summary.nulls > file.group(group).size())) return {};
  if (raw == nullptr || raw->FindNumber(ids::statistics::kNanCount).value_or(0) > 0) return summary;

  // Arrow knows which writers' statistics cannot be trusted.
  const auto row_group = file.metadata().RowGroup(group);
  const auto statistics = row_group->ColumnChunk(leaf)->encoded_statistics();
  if (statistics && statistics->has_min && statistics->has_max) {
    summary.min = DecodeBound(field, column, statistics->min());
    summary.max = DecodeBound(field, column, statistics->max());
  }
  return summary;
}

WrittenFile SummarizeFile(ObjectStore& store, const FileLayout& layout, const Location& location) {
  const ParquetFile file(store.Open(location));
  WrittenFile written{.location = location, .size = file.object().size(), .rows = file.rows()};
  std::vector<std::string> path;
  SummarizeFields(file, layout, layout.schema, file.fields(), path, written.columns);
  return written;
}

}  // namespace lakesweep
