#include "delta/log/partition_values.h"

#include <algorithm>

#include <simdjson.h>

#include "base/error.h"
#include "base/text.h"
#include "table/own_properties.h"

namespace lakesweep::delta {

PartitionCodec::PartitionCodec(const TableConfig& config, ZonelessTime zoneless) : config_(config) {
  if (const auto zone = ZoneProperty(config.properties, property::kTimeZone)) {
    zone_ = *zone;
  } else if (zoneless == ZonelessTime::kLatestAnywhere) {
    // No clock on Earth is further behind UTC.
    zoneless_delay_ = std::chrono::hours(12);
  }
}

std::optional<Value> PartitionCodec::Read(const Field& column, const FileAction& file) const {
  if (!file.partition_values) return std::nullopt;
  const auto entry = std::ranges::find_if(*file.partition_values, [&](const auto& pair) {
    return EqualsIgnoreCase(pair.first, column.stored_name);
  });
  const std::string text = entry == file.partition_values->end() ? "" : entry->second.value_or("");
  // Some writers log Hive's folder name for NULL. In a text column, Spark reads it literally.
  const bool is_text = column.type == Type::kString || column.type == Type::kBinary;
  if (text.empty() || (!is_text && text == "__HIVE_DEFAULT_PARTITION__")) return std::nullopt;
  if (column.type == Type::kTimestamp) {
    const auto time = ParseTime(text);
    if (time && !time->offset) {
      return ToMicros(zone_.LatestInstantOf(time->reading) + zoneless_delay_);
    }
  }
  auto value = ParseValue(column, text);
  if (!value) {
    throw Failed("DELTA_PARTITION_COLUMN_CAST_FAILED",
                 "The log has a value for the partition column {} that is not a {}. Commit the "
                 "file again with a sound one.",
                 column.name, TypeName(column));
  }
  return value;
}

Bounds PartitionCodec::BoundsOf(const Field& column, const FileAction& file) const try {
  return Bounds::OfConstant(Read(column, file));
} catch (const Error&) {
  return {};
}

Constants PartitionCodec::ReadAll(const FileAction& file) const {
  Constants constants;
  for (const Field& column : config_.partition_columns) constants[column.name] = Read(column, file);
  return constants;
}

StringMap WritePartitionValues(const TableConfig& config, const Constants& partition) {
  StringMap values;
  for (const Field& column : config.partition_columns) {
    auto text =
        partition.at(column.name).transform([&](auto& v) { return FormatValue(column, v); });
    if (text && column.type == Type::kTimestampNtz) std::ranges::replace(*text, 'T', ' ');
    if (text && !simdjson::validate_utf8(*text)) {
      throw Failed("DELTA_PARTITION_COLUMN_CAST_FAILED",
                   "A value of the partition column {} is not UTF-8 text.", column.name);
    }
    if (text == "" && !column.nullable) {
      throw Failed("DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                   "The partition column {} cannot be empty, which is stored as NULL.",
                   column.name);
    }
    values.emplace_back(column.stored_name, text == "" ? std::nullopt : text);
  }
  return values;
}

std::string PartitionFolder(const TableConfig& config, const Constants& partition) {
  if (config.mapping != ColumnMapping::kNone) return "";
  std::vector<std::string> segments;
  for (const auto& [name, value] : WritePartitionValues(config, partition)) {
    segments.push_back(EscapeFolderName(name) + "=" +
                       (value ? EscapeFolderName(*value) : "__HIVE_DEFAULT_PARTITION__"));
  }
  return Join(segments, "/");
}

std::string EscapeFolderName(std::string_view text) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\\x7f{[]^";
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    escaped += byte < ' ' || kSpecial.contains(c) ? Format("%{:02X}", byte) : std::string(1, c);
  }
  return escaped;
}

}  // namespace lakesweep::delta
