#include "iceberg/metadata/bounds.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.h"
#include "datafile/field_ids.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

using avro::Datum;
using OptionalValue = std::optional<Value>;

// Floats are excluded: their bounds ignore NaN, which sorts above all numbers.
bool HasUsableOrder(const Field& column) {
  return (IsInteger(column.type) || IsTime(column.type) || column.type == Type::kDecimal ||
          column.type == Type::kString) &&
         !column.collated;
}

std::optional<int64_t> LittleEndian(std::string_view bytes) {
  int64_t number = 0;
  if (bytes.size() != 4 && bytes.size() != 8) return std::nullopt;
  std::memcpy(&number, bytes.data(), bytes.size());
  return bytes.size() == 4 ? static_cast<int32_t>(number) : number;
}

OptionalValue DecodeBound(const Field& column, const Datum* bound) {
  if (bound == nullptr || bound->is_null()) return std::nullopt;
  const std::string& bytes = bound->text();
  if (column.type == Type::kString) return bytes;
  if (column.type == Type::kDecimal) return UnscaledFromBigEndian(bytes);
  const auto number = LittleEndian(bytes);
  if (!number) return std::nullopt;
  // A date that was promoted to a timestamp keeps its old bounds.
  if (IsTime(column.type) && column.type != Type::kDate && bytes.size() == 4)
    return ToMicros(FromMillis(*number * 86'400'000));
  return HasNanos(column) ? *number / 1000 : *number;
}

// The first microsecond of the nth year, month, day or hour since 1970.
std::optional<int64_t> StartOf(std::string_view unit, int64_t count) {
  namespace chrono = std::chrono;
  if (count < -50'000'000 || count > 50'000'000) return std::nullopt;
  if (unit == "hour" || unit == "day")
    return count * (unit == "day" ? kMicrosPerDay : kMicrosPerDay / 24);
  const int64_t months = unit == "year" ? 12 * count : count;
  if ((unit != "year" && unit != "month") || std::abs(months) > 300'000) return std::nullopt;
  return ToMicros(chrono::sys_days((chrono::year(1970) / 1 + chrono::months(months)) / 1));
}

// `lower` and `upper` are of the partition field.
Bounds ThroughTimeTransform(const Field& column, std::string_view unit,
                            std::optional<int64_t> lower, std::optional<int64_t> upper) {
  Bounds bounds;
  const int64_t scale = column.type == Type::kDate ? kMicrosPerDay : 1;
  // Writers up to 0.10 rounded times before 1970 up instead of down.
  const auto first =
      lower.and_then([&](int64_t count) { return StartOf(unit, count <= 0 ? count - 1 : count); });
  const auto end = upper.and_then(
      [&](int64_t count) { return StartOf(unit, std::min(count, INT64_MAX - 1) + 1); });
  if (first && IsTime(column.type)) bounds.min = *first / scale;
  if (end && IsTime(column.type)) bounds.max = (*end / scale) - 1;
  // An import may have worked the partition out from the file's bounds.
  return IfPlausible(column, bounds);
}

// Whether the transform gives null for null and for no other value.
bool KeepsNulls(const std::string& transform) {
  return StartOf(transform, 0) || transform == "identity" || transform.starts_with("bucket[") ||
         transform.starts_with("truncate[");
}

void Narrow(const Bounds& more, Bounds& bounds) {
  if (more.min) bounds.min = std::max(bounds.min, more.min);
  if (more.max) bounds.max = bounds.max ? std::min(bounds.max, more.max) : more.max;
  bounds.may_have_nulls = bounds.may_have_nulls && more.may_have_nulls;
  bounds.may_have_values = bounds.may_have_values && more.may_have_values;
}

// Converts a partition value. Returns nullopt for a type whose stored form we do not use as is.
OptionalValue FromPartition(const Field& column, const Datum& stored) {
  if (!column.native_type.empty() || column.type >= Type::kVoid) return std::nullopt;
  const bool is_text =
      column.type == Type::kDecimal || column.type == Type::kString || column.type == Type::kBinary;
  // The type can differ in a manifest written before REPLACE TABLE.
  if (is_text != std::holds_alternative<std::string>(stored.value)) return std::nullopt;
  if (column.type == Type::kDecimal) return UnscaledFromBigEndian(stored.text());
  if (is_text) return stored.text();
  if (const auto* real = std::get_if<double>(&stored.value)) return *real;
  return stored.number();
}

std::string EncodeBound(const Field& column, const Value& value, bool is_upper) {
  const auto bytes_of = [](auto number) {
    return std::string(std::bit_cast<std::array<char, sizeof(number)>>(number).data(),
                       sizeof(number));
  };
  if (const auto* text = std::get_if<std::string>(&value)) return *text;

  if (const auto* decimal = std::get_if<Unscaled>(&value)) {
    std::string bytes = bytes_of(*decimal);
    std::ranges::reverse(bytes);
    TrimDecimal(bytes);
    return bytes;
  }
  const int64_t number = std::get<int64_t>(value);
  if (HasNanos(column))
    return bytes_of(static_cast<int64_t>(std::clamp<Unscaled>(
        (Unscaled{number} * 1000) + (is_upper ? 999 : -999), INT64_MIN, INT64_MAX)));
  return column.type == Type::kInt || column.type == Type::kDate
             ? bytes_of(static_cast<int32_t>(number))
             : bytes_of(number);
}

// Truncates a bound. Returns nullopt for an upper bound if no text that short is above it.
std::optional<std::string> Truncate(std::string text, size_t characters, bool is_upper) {
  size_t end = 0;
  while (end < text.size() && ((text[end] & 0xC0) == 0x80 || characters-- > 0)) ++end;
  if (end == text.size()) return text;
  text.resize(end);
  while (is_upper && !text.empty() && static_cast<uint8_t>(text.back()) >= 0x7F) text.pop_back();
  if (is_upper && text.empty()) return std::nullopt;
  if (is_upper) ++text.back();
  return text;
}

const Field* FieldAt(const Schema& schema, std::span<const std::string> path) {
  const auto field = std::ranges::find(schema, path.front(), &Field::stored_name);
  if (field == schema.end()) return nullptr;
  return path.size() == 1 ? &*field : FieldAt(field->children, path.subspan(1));
}

}  // namespace

Bounds BoundsInManifest(const Field& column, const PartitionSpec& spec,
                        const ManifestFile& manifest) {
  Bounds bounds;
  for (size_t i = 0;
       i < spec.size() && !manifest.partitions.is_null() && i < manifest.partitions.items().size();
       ++i) {
    if (spec[i].source_id != column.id || !HasUsableOrder(column) || !KeepsNulls(spec[i].transform))
      continue;
    const auto& summary = manifest.partitions.items()[i].items();
    const auto count = [](const Datum& bound) {
      return bound.is_null() ? std::nullopt : LittleEndian(bound.text());
    };
    Bounds known =
        spec[i].transform == "identity"
            ? Bounds{DecodeBound(column, &summary[2]), DecodeBound(column, &summary[3])}
            : ThroughTimeTransform(column, spec[i].transform, count(summary[2]), count(summary[3]));
    known.may_have_nulls = summary[0].number() != 0;
    Narrow(known, bounds);
  }
  return bounds;
}

Bounds BoundsInFile(const Field& column, const PartitionSpec& spec, const Fields& file) {
  Bounds bounds;
  const auto metric = [&](int kind) { return FindMetric(file, kind, column.id.value_or(-1)); };
  const int64_t rows = file.at(id::kRecords).number();
  // Metrics whose value count differs from the file's row count do not describe all its rows.
  const bool is_described =
      rows > 0 && column.type < Type::kVoid &&
      (metric(id::kValueCounts) == nullptr || metric(id::kValueCounts)->number() == rows);
  if (is_described && HasUsableOrder(column)) {
    bounds = IfPlausible(column, {DecodeBound(column, metric(id::kLowerBounds)),
                                  DecodeBound(column, metric(id::kUpperBounds))});
  }
  if (const Datum* nulls = metric(id::kNullCounts); is_described && nulls != nullptr) {
    bounds.may_have_nulls = nulls->number() != 0;
    bounds.may_have_values = nulls->number() != rows;
  }
  for (size_t i = 0; i < spec.size(); ++i) {
    if (spec[i].source_id != column.id || !KeepsNulls(spec[i].transform)) continue;
    const Datum& stored = file.at(id::kPartition).items().at(i);
    Bounds known;
    if (const auto* count = std::get_if<int64_t>(&stored.value))
      known = ThroughTimeTransform(column, spec[i].transform, *count, *count);
    if (spec[i].transform == "identity" && !stored.is_null()) {
      // An identity partition value overrides whatever the file stores.
      bounds.min = bounds.max =
          HasUsableOrder(column) ? FromPartition(column, stored) : std::nullopt;
      bounds.may_have_values = true;
    }
    known.may_have_nulls = stored.is_null();
    known.may_have_values = !stored.is_null();
    Narrow(known, bounds);
    bounds.is_exact =
        bounds.is_exact || (spec[i].transform == "identity" && bounds.min && !stored.is_null());
  }
  // Metrics that contradict the partition prove nothing.
  return bounds.may_have_nulls || bounds.may_have_values ? bounds : Bounds();
}

Bounds StatedBoundsInFile(const Field& column, const PartitionSpec& spec, const Fields& file) {
  if (column.type != Type::kFloat && column.type != Type::kDouble)
    return BoundsInFile(column, spec, file);
  const auto decode = [&](int kind) -> OptionalValue {
    const Datum* bound = FindMetric(file, kind, column.id.value_or(-1));
    const auto bits =
        bound == nullptr || bound->is_null() ? std::nullopt : LittleEndian(bound->text());
    if (!bits) return std::nullopt;
    return bound->text().size() == 4 ? std::bit_cast<float>(static_cast<int32_t>(*bits))
                                     : std::bit_cast<double>(*bits);
  };
  return {decode(id::kLowerBounds), decode(id::kUpperBounds)};
}

std::vector<std::string> ListDroppedValues(const Schema& schema, const PartitionSpec& spec,
                                           const Fields& file) {
  std::vector<std::string> values;
  const auto add = [&](int64_t field, const Datum& value) {
    if (field < 0 || field >= SpareIds::kFirst ||
        !PathToField(schema, static_cast<int>(field)).empty())
      return;
    if (const auto* number = std::get_if<int64_t>(&value.value))
      values.push_back(std::to_string(*number));
    if (!std::holds_alternative<std::string>(value.value)) return;
    values.push_back(value.text());
    if (const auto number = LittleEndian(value.text())) values.push_back(std::to_string(*number));
  };
  for (const int kind : {id::kLowerBounds, id::kUpperBounds}) {
    if (!file.contains(kind) || file.at(kind).is_null()) continue;
    for (const Datum& pair : file.at(kind).items())
      add(pair.items().at(0).number(), pair.items().at(1));
  }
  for (size_t i = 0; i < spec.size(); ++i) {
    if (spec[i].transform == "identity" || spec[i].transform.starts_with("truncate["))
      add(spec[i].source_id, file.at(id::kPartition).items().at(i));
  }
  return values;
}

Constants ConstantsOf(const Schema& schema, const PartitionSpec& spec, const Fields& file) {
  Constants constants;
  for (size_t i = 0; i < spec.size(); ++i) {
    const auto column = std::ranges::find(schema, spec[i].source_id, &Field::id);
    if (spec[i].transform != "identity" || column == schema.end()) continue;
    const Datum& stored = file.at(id::kPartition).items().at(i);
    const OptionalValue value = stored.is_null() ? std::nullopt : FromPartition(*column, stored);
    if (value || stored.is_null()) constants[column->name] = value;
  }
  return constants;
}

Fields DescribeFile(const Metadata& table, const WrittenFile& file, const std::string& path) {
  const auto default_mode = FindProperty(table.properties, "write.metadata.metrics.default");
  const int64_t most_inferred =
      IntegerProperty(table.properties, "write.metadata.metrics.max-inferred-column-defaults", 0,
                      INT32_MAX)
          .value_or(100);
  std::map<int, Datum::Items> metrics;
  for (int64_t i = 0; i < std::ssize(file.columns); ++i) {
    const ColumnSummary& summary = file.columns[i];
    const Field* column = FieldAt(table.schemas.at(table.schema_id), summary.path);
    // Owners also use these modes to keep values out of the metadata.
    const std::string mode = Lower(
        FindProperty(table.properties, "write.metadata.metrics.column." + Join(summary.path, "."))
            .value_or(default_mode.value_or(i < most_inferred ? "truncate(16)" : "none")));
    if (column == nullptr || column->type >= Type::kVoid || mode == "none") continue;
    const auto add = [&](int metric, Datum value) {
      metrics[metric].push_back(
          {Datum::Items{{int64_t{column->id.value_or(0)}}, std::move(value)}});
    };
    add(id::kValueCounts, {file.rows});
    if (summary.nulls) add(id::kNullCounts, {*summary.nulls});
    const auto length = mode.starts_with("truncate(")
                            ? ParseNumber<size_t>(mode.substr(9, mode.size() - 10))
                            : std::nullopt;
    // Java takes a missing count of NaNs or nulls for none, and would then drop a file by its
    // bounds.
    if (!summary.nulls || column->type == Type::kFloat || column->type == Type::kDouble) continue;
    if (!summary.min || !summary.max || (mode != "full" && !length)) continue;
    for (const bool is_upper : {false, true}) {
      std::optional bytes = EncodeBound(*column, is_upper ? *summary.max : *summary.min, is_upper);
      if (column->type == Type::kString && length) bytes = Truncate(*bytes, *length, is_upper);
      if (bytes) add(is_upper ? id::kUpperBounds : id::kLowerBounds, {*std::move(bytes)});
    }
  }
  Fields fields = {{id::kPath, {path}},
                   {id::kFormat, {"PARQUET"}},
                   {id::kRecords, {file.rows}},
                   {id::kSize, {file.size}}};
  for (auto& [metric, pairs] : metrics) fields[metric] = {std::move(pairs)};
  return fields;
}

}  // namespace lakesweep::iceberg
