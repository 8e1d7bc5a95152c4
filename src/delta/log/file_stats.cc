#include "delta/log/file_stats.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>

#include <simdjson.h>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"

namespace lakesweep::delta {
namespace {

namespace ondemand = simdjson::ondemand;
using namespace std::chrono_literals;
using Section = std::optional<StatToken> FileStats::Column::*;

constexpr std::array<std::pair<std::string_view, Section>, 3> kSections{{
    {"minValues", &FileStats::Column::min},
    {"maxValues", &FileStats::Column::max},
    {"nullCount", &FileStats::Column::nulls},
}};
constexpr size_t kStringPrefix = 32;

void RecordObject(ondemand::object object, const std::optional<std::span<const Field>>& only,
                  std::vector<std::string>& path, FileStats& stats) {
  if (path.size() > kMaxSchemaDepth) return;
  const bool is_choosing = only && path.size() == 1;
  size_t chosen = 0;
  for (auto member : object) {
    if (is_choosing && chosen == only->size()) return;
    std::string_view name = member.escaped_key();
    if (name.contains('\\')) name = member.unescaped_key();
    if (is_choosing && !std::ranges::contains(*only, name, &Field::stored_name)) continue;
    ++chosen;
    path.emplace_back(name);
    ondemand::value value = member.value();
    const ondemand::json_type type = value.type();
    if (type == ondemand::json_type::object) {
      RecordObject(value.get_object(), only, path, stats);
    } else if (type == ondemand::json_type::string) {
      stats.Record(path, {std::string(value.get_string().value()), true});
    } else if (type == ondemand::json_type::number || type == ondemand::json_type::boolean) {
      stats.Record(path, {std::string(Trim(value.raw_json_token())), false});
    }
    path.pop_back();
  }
}

// The entries are sorted by path, so each struct's members follow one another.
std::string SectionToJson(const FileStats& stats, Section section) {
  std::string json = "{";
  std::span<const std::string> open;
  for (const auto& [path, column] : stats.columns) {
    const auto& token = column.*section;
    if (!token) continue;
    const auto parents = std::span(path).first(path.size() - 1);
    const size_t shared = std::ranges::mismatch(open, parents).in1 - open.begin();
    json.append(open.size() - shared, '}');
    if (json.back() != '{') json += ',';
    for (const std::string& name : parents.subspan(shared)) json += DumpJson(name) + ":{";
    json += DumpJson(path.back()) + ":" + (token->quoted ? DumpJson(token->text) : token->text);
    open = parents;
  }
  return json.append(open.size() + 1, '}');
}

enum class End : int8_t { kMin = -1, kMax = 1 };

std::optional<Value> ReadTimestampBound(const Field& column, const std::string& text, End end) {
  const auto time = ParseTime(text);
  if (!time) return std::nullopt;
  // Bounds are cut to milliseconds.
  Duration slack = end == End::kMax ? 999us : 0us;
  const bool shifted = time->instant() != time->reading;
  if (column.type == Type::kTimestampNtz && shifted) return std::nullopt;
  // Some writers cut the seconds off a historic offset, and some state no zone at all.
  if (shifted) slack += 1min;
  if (column.type == Type::kTimestamp && !time->offset) slack += 14h;
  return ToMicros(time->instant() + (static_cast<int>(end) * slack));
}

std::vector<std::string> StoredNames(std::span<const Field* const> path) {
  return {std::from_range, path | std::views::transform(&Field::stored_name)};
}

std::optional<Value> ReadBound(const Field& column, const std::optional<StatToken>& token,
                               End end) {
  if (!token) return std::nullopt;
  if (column.type == Type::kTimestamp || column.type == Type::kTimestampNtz) {
    return ReadTimestampBound(column, token->text, end);
  }
  if (column.type == Type::kString) {
    if (!token->quoted || column.collated) return std::nullopt;
    // The bound may be a mere prefix, and no UTF-8 text holds this byte.
    return end == End::kMax ? token->text + '\xff' : token->text;
  }
  // delta-rs writes decimals through a double. Float bounds say nothing of NaN.
  const bool exact = IsInteger(column.type) || column.type == Type::kDate ||
                     (column.type == Type::kDecimal && column.precision <= 15);
  return exact ? ParseValue(column, token->text) : std::nullopt;
}

std::optional<StatToken> WriteStringBound(std::string text, End end) {
  constexpr std::string_view kLastCharacter = "\xF4\x8F\xBF\xBF";
  if (!simdjson::validate_utf8(text)) return std::nullopt;
  size_t characters = 0;
  const auto cut = std::ranges::find_if(
      text, [&](char byte) { return (byte & 0xc0) != 0x80 && ++characters > kStringPrefix; });
  if (cut == text.end()) return StatToken{std::move(text), true};
  std::string bound(text.begin(), cut);
  if (end == End::kMax) bound += kLastCharacter;
  if (end == End::kMax && bound < text) return std::nullopt;
  return StatToken{std::move(bound), true};
}

std::optional<StatToken> WriteTimeBound(const Field& field, int64_t value, End end) {
  // Before 1900, a file in Spark's legacy calendar means other dates than it stores.
  constexpr Instant kFirst = std::chrono::sys_days(1900y / 1 / 1);
  constexpr Instant kLast = std::chrono::sys_days(10000y / 1 / 1) - 1ms;
  const bool is_date = field.type == Type::kDate;
  const Instant time = is_date ? FromMillis(value * (kMicrosPerDay / 1000)) : FromMicros(value);
  if (time < kFirst || time >= kLast + 1ms) return std::nullopt;
  if (is_date) return StatToken{FormatDate(time), true};
  // Rounded outwards, for the readers that do not allow for bounds being cut to milliseconds.
  const Instant bound = end == End::kMin ? std::chrono::floor<std::chrono::milliseconds>(time)
                                         : std::chrono::ceil<std::chrono::milliseconds>(time);
  return StatToken{FormatValue(field, ToMicros(std::min(bound, kLast))), true};
}

std::optional<StatToken> WriteBound(const Field& field, const std::optional<Value>& value,
                                    End end) {
  if (!value) return std::nullopt;
  if (field.type == Type::kString) return WriteStringBound(std::get<std::string>(*value), end);
  if (IsTime(field.type)) return WriteTimeBound(field, std::get<int64_t>(*value), end);
  return StatToken{FormatValue(field, *value), false};
}

std::optional<int64_t> CountOf(const std::optional<StatToken>& token) {
  const auto count = token ? ParseNumber<int64_t>(token->text) : std::nullopt;
  return count >= 0 && count < (int64_t{1} << 40) ? count : std::nullopt;
}

}  // namespace

FileStats FileStats::Parse(std::string_view json, std::optional<std::span<const Field>> only) {
  if (json.empty()) return {};
  thread_local ondemand::parser parser;
  const simdjson::padded_string padded(json);
  FileStats stats;
  std::vector<std::string> path;
  try {
    ondemand::document document = parser.iterate(padded);
    RecordObject(document.get_object(), only, path, stats);
  } catch (const simdjson::simdjson_error&) {
    return {};
  }
  return stats;
}

FileStats FileStats::Of(const WrittenFile& file, std::span<const IndexedColumn> indexed) {
  std::map<std::vector<std::string>, const ColumnSummary*> summaries;
  for (const ColumnSummary& summary : file.columns) summaries[summary.path] = &summary;
  FileStats stats{.rows = file.rows};
  for (const auto& [path, field] : indexed) {
    const auto found = summaries.find(path);
    if (found == summaries.end()) continue;
    const ColumnSummary& summary = *found->second;
    Column column{WriteBound(*field, summary.min, End::kMin),
                  WriteBound(*field, summary.max, End::kMax)};
    if (!column.min || !column.max) column = {};
    if (summary.nulls) column.nulls = {std::to_string(*summary.nulls), false};
    stats.columns[path] = std::move(column);
  }
  return stats;
}

std::string FileStats::ToJson() const {
  std::vector<std::string> members;
  if (rows) members.push_back(Format("\"numRecords\":{}", *rows));
  for (const auto& [name, section] : kSections) {
    members.push_back(Format("\"{}\":{}", name, SectionToJson(*this, section)));
  }
  if (tight_bounds) members.push_back(Format("\"tightBounds\":{}", *tight_bounds));
  return "{" + Join(members, ",") + "}";
}

void FileStats::Record(std::span<const std::string> path, StatToken token) {
  if (path.size() == 1 && path[0] == "numRecords") rows = CountOf(token);
  if (path.size() == 1 && path[0] == "tightBounds") tight_bounds = ParseBool(token.text);
  if (path.size() < 2) return;
  const auto* section = std::ranges::find(kSections, path[0], [](auto& s) { return s.first; });
  if (section == kSections.end()) return;
  columns[{path.begin() + 1, path.end()}].*(section->second) = std::move(token);
}

Bounds FileStats::BoundsOf(std::span<const Field* const> path) const {
  const Field& column = *path.back();
  const auto found = columns.find(StoredNames(path));
  // Writers count the nulls of a nested column in different ways.
  if (found == columns.end() || column.type >= Type::kVariant) return {};
  const auto nulls = CountOf(found->second.nulls);
  return {.min = ReadBound(column, found->second.min, End::kMin),
          .max = ReadBound(column, found->second.max, End::kMax),
          .may_have_nulls = nulls != 0,
          .may_have_values = !nulls || nulls != rows || found->second.min.has_value()};
}

Bounds FileStats::StatedBoundsOf(std::span<const Field* const> path) const {
  const auto found = columns.find(StoredNames(path));
  if (found == columns.end()) return {.may_have_values = false};
  const auto parse = [&](const StatToken& token) { return ParseValue(*path.back(), token.text); };
  return {found->second.min.and_then(parse), found->second.max.and_then(parse)};
}

void FileStats::Widen(int64_t stored_rows, int64_t hidden_rows) {
  if (tight_bounds.value_or(true)) {
    for (auto& [path, column] : columns) {
      // Wide statistics say "all null" with the physical count.
      if (CountOf(column.nulls) != stored_rows - hidden_rows) continue;
      column.nulls = {std::to_string(stored_rows), false};
    }
  }
  rows = stored_rows;
  tight_bounds = false;
}

}  // namespace lakesweep::delta
