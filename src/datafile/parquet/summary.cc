#include "datafile/parquet/summary.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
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

bool IsTimestampField(const Field& field) {
  return IsTime(field.type) && field.type != Type::kDate;
}

bool IsInt96(const parquet::ColumnDescriptor& column) {
  return column.physical_type() == parquet::Type::INT96;
}

// A bound of INT96 is one that ScanInt96 gave.
std::optional<Value> DecodeBound(const Field& field, const parquet::ColumnDescriptor& column,
                                 const std::string& bytes) {
  const auto integer = [&](int64_t number) { return FromInteger(field, column, number); };
  const auto real = [&](double number) { return FromFloat(field, number); };
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return Load<int32_t>(bytes).and_then(integer);
    case parquet::Type::INT64:
      return Load<int64_t>(bytes).and_then(integer);
    case parquet::Type::INT96:
      return IsTimestampField(field) ? Load<int64_t>(bytes) : std::nullopt;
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

ColumnSummary Decode(const Field& field, const parquet::ColumnDescriptor& column,
                     const StatedBounds& bounds) {
  const auto decode = [&](const std::string& bytes) { return DecodeBound(field, column, bytes); };
  return {.min = bounds.min.and_then(decode),
          .max = bounds.max.and_then(decode),
          .nulls = bounds.nulls};
}

// A field that the table keeps statistics of.
struct Summarized {
  const Field* field;
  std::vector<std::string> path;
  // Nothing if the file lacks it.
  std::optional<int> leaf;
  GrowingSummary summary;
};

void ListFields(const FileLayout& layout, const Schema& fields,
                const std::vector<StoredField>& stored, std::vector<std::string>& path,
                std::vector<Summarized>& summaries) {
  const arrow::FieldVector stored_fields = ArrowFieldsOf(stored);
  for (const Field& field : fields) {
    const auto index = FindStored(layout, field, stored_fields);
    // Its rows read as the default, so they must not be counted as nulls.
    if (!index && HasDefault(layout, field)) continue;
    path.push_back(field.stored_name);
    if (field.type == Type::kStruct) {
      ListFields(layout, field.children,
                 index ? stored[*index].children : std::vector<StoredField>(), path, summaries);
    } else if (!index || stored[*index].is_leaf()) {
      summaries.push_back(
          {&field, path, index.transform([&](size_t i) { return stored[i].column_index; })});
    }
    path.pop_back();
  }
}

}  // namespace

ColumnSummary SummarizeChunk(const ParquetFile& file, int group, int leaf, const Field& field) {
  const parquet::ColumnDescriptor& column = file.column(leaf);
  const Thrift* raw =
      file.chunk(group, leaf).At(ids::chunk::kMetaData).Find(ids::column::kStatistics);
  ColumnSummary summary;
  if (raw != nullptr) summary.nulls = raw->FindNumber(ids::statistics::kNullCount);
  if (column.max_definition_level() == 0) summary.nulls = 0;
  if (summary.nulls && (*summary.nulls < 0 || *summary.nulls > file.group(group).size())) return {};
  if (raw == nullptr || IsInt96(column) ||
      raw->FindNumber(ids::statistics::kNanCount).value_or(0) > 0)
    return summary;

  // Arrow knows which writers' statistics cannot be trusted.
  const auto statistics = file.arrow_chunk(group, leaf)->encoded_statistics();
  if (statistics && statistics->has_min && statistics->has_max) {
    summary.min = DecodeBound(field, column, statistics->min());
    summary.max = DecodeBound(field, column, statistics->max());
  }
  return summary;
}

std::vector<std::pair<RowRange, ColumnSummary>> SummarizePages(const ParquetFile& file, int group,
                                                               int leaf, const Field& field) {
  const parquet::ColumnDescriptor& column = file.column(leaf);
  if (column.max_repetition_level() > 0) return {};
  std::vector<IndexedPage> pages = ReadPageIndex(file, group, leaf);
  if (pages.size() < 2) return {};
  if (IsInt96(column)) {
    std::vector<IndexedPage>& scanned = file.scanned_int96(group, leaf);
    if (scanned.empty()) scanned = ScanInt96(file, group, leaf, std::array{file.group(group)});
    pages = scanned;
  }
  const ColumnSummary whole = SummarizeChunk(file, group, leaf, field);
  std::vector<std::pair<RowRange, ColumnSummary>> summaries;
  GrowingSummary all;
  for (const IndexedPage& page : pages) {
    if (page.rows.size() > 0)
      all.Add(summaries.emplace_back(page.rows, Decode(field, column, page.bounds)).second,
              page.rows.size());
  }
  if (IsInt96(column)) return summaries;
  // The footer is the second witness. Bounds of text may be cut short, and so be wider.
  const ColumnSummary found = all.Finish();
  const bool agrees =
      whole.min && whole.max && found.min && found.nulls == whole.nulls &&
      (field.type == Type::kString ? found.min <= whole.min && found.max >= whole.max
                                   : found.min == whole.min && found.max == whole.max);
  if (!agrees) summaries.clear();
  return summaries;
}

ColumnSummary SummarizeInt96(const ParquetFile& file, int group, int leaf,
                             std::span<const RowRange> rows) {
  GrowingSummary all;
  const Field time{.type = Type::kTimestamp};
  // A page's own count of nulls stands for its rows if it has no bounds.
  const auto add = [&](const IndexedPage& page) {
    all.Add(Decode(time, file.column(leaf), page.bounds),
            page.bounds.min ? INT64_MAX : page.bounds.nulls.value_or(0));
  };
  const std::vector<IndexedPage>& scanned = file.scanned_int96(group, leaf);
  std::vector<RowRange> to_read;
  if (scanned.empty()) to_read.assign_range(rows);
  auto next = rows.begin();
  for (const IndexedPage& page : scanned) {
    while (next != rows.end() && next->end <= page.rows.begin) ++next;
    if (next != rows.end() && next->begin <= page.rows.begin && next->end >= page.rows.end) {
      add(page);
      continue;
    }
    for (auto range = next; range != rows.end() && range->begin < page.rows.end; ++range)
      to_read.push_back(
          {std::max(range->begin, page.rows.begin), std::min(range->end, page.rows.end)});
  }
  std::ranges::for_each(ScanInt96(file, group, leaf, to_read), add);
  return all.Finish();
}

void GrowingSummary::Add(const ColumnSummary& part, int64_t rows) {
  all.nulls = all.nulls && part.nulls ? std::optional(*all.nulls + *part.nulls) : std::nullopt;
  if (part.nulls == rows) return;
  is_bounded = is_bounded && part.min && part.max;
  all.min = all.min ? std::min(all.min, part.min) : part.min;
  all.max = std::max(all.max, part.max);
}

WrittenFile SummarizeFile(ObjectStore& store, const FileLayout& layout, const Location& location,
                          const std::map<int, GrowingSummary>& int96) {
  const ParquetFile file(store.Open(location));
  std::vector<std::string> path;
  std::vector<Summarized> fields;
  ListFields(layout, layout.schema, file.fields(), path, fields);
  for (int group = 0; group < file.group_count(); ++group) {
    const RowRange rows = file.group(group);
    for (auto& [field, names, leaf, summary] : fields) {
      if (!leaf) {
        summary.Add({.nulls = rows.size()}, rows.size());
      } else if (!IsInt96(file.column(*leaf)) || !IsTimestampField(*field)) {
        summary.Add(SummarizeChunk(file, group, *leaf, *field), rows.size());
      } else if (int96.contains(*leaf)) {
        summary = int96.at(*leaf);
      } else {
        // Without bounds, every later pass would read the file again.
        summary.Add(SummarizeInt96(file, group, *leaf, {&rows, 1}), rows.size());
      }
    }
  }
  WrittenFile written{.location = location, .size = file.object().size(), .rows = file.rows()};
  for (Summarized& each : fields)
    written.columns.emplace_back(each.summary.Finish()).path = std::move(each.path);
  return written;
}

}  // namespace lakesweep
