#include "delta/log/stats_columns.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep::delta {
namespace {

bool IsWordCharacter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

// Spark wants any other name in backticks, but deltalake stores it bare.
bool IsBareCharacter(unsigned char c) { return c != ',' && c != '.'; }

using CharacterTest = bool (*)(unsigned char);

// Takes a run of such characters, or a name in backticks, from the start of `text`.
std::optional<std::string> TakeName(std::string_view& text, CharacterTest is_in_name) {
  std::string name;
  if (!text.starts_with('`')) {
    name = Trim({text.begin(), std::ranges::find_if_not(text, is_in_name)});
    text.remove_prefix(name.size());
    return name.empty() ? std::nullopt : std::optional(name);
  }
  for (;; name += '`') {
    const size_t end = text.find('`', 1);
    if (end == std::string_view::npos) return std::nullopt;
    name += text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    if (!text.starts_with('`')) return name;
  }
}

std::vector<ColumnPath> ReadStatsColumns(const Properties& properties, CharacterTest is_in_name) {
  const std::string stored = FindProperty(properties, key::kStatsColumns).value_or("");
  std::vector<ColumnPath> paths;
  std::string_view rest = Trim(stored);
  for (char separator = ','; !rest.empty() || !paths.empty(); rest = Trim(rest.substr(1))) {
    const auto name = TakeName(rest, is_in_name);
    if (!name || (separator != ',' && separator != '.')) {
      throw Failed("INVALID_PROPERTY_VALUE", "{} must be column names, separated by commas.",
                   key::kStatsColumns);
    }
    (separator == ',' ? paths.emplace_back() : paths.back()).push_back(*name);
    rest = Trim(rest);
    if (rest.empty()) break;
    separator = rest.front();
  }
  return paths;
}

bool IsWithin(const ColumnPath& path, const ColumnPath& column) {
  return std::ranges::mismatch(column, path, EqualsIgnoreCase).in1 == column.end();
}

// Returns why the column cannot be a statistics column, or nullopt if it can.
std::optional<std::string_view> ObstacleTo(const ColumnPath& path, const TableConfig& config) {
  const Field* field = nullptr;
  for (const std::string& name : path) {
    field = FindField(field == nullptr ? config.layout->schema : field->children, name);
    if (field == nullptr) return "is not a column of the table";
  }
  if (FindField(config.partition_columns, path.front()) != nullptr) return "is a partition column";
  const bool has_bounds = IsOrdered(field->type) && field->native_type.empty();
  if (has_bounds || path.size() > 1 || field->type == Type::kStruct ||
      field->type == Type::kVariant)
    return std::nullopt;
  return "is of a type that has no statistics";
}

}  // namespace

void RequireValidStatsColumns(const TableConfig& config) {
  const auto paths = ReadStatsColumns(config.properties, IsWordCharacter);
  for (const ColumnPath& path : paths) {
    auto obstacle = ObstacleTo(path, config);
    if (std::ranges::count_if(paths, [&](const auto& other) { return IsWithin(path, other); }) > 1)
      obstacle = "is there twice";
    if (!obstacle) continue;
    throw Failed("INVALID_PROPERTY_VALUE", "{} names {}, which {}.", key::kStatsColumns,
                 Join(path, "."), *obstacle);
  }
}

void FollowInStatsColumns(const ColumnPath& column, const std::optional<std::string>& new_name,
                          Properties& properties) {
  std::vector<std::string> names;
  bool changes = false;
  for (ColumnPath& path : ReadStatsColumns(properties, IsBareCharacter)) {
    if (IsWithin(path, column)) {
      changes = true;
      if (!new_name) continue;
      path[column.size() - 1] = *new_name;
    }
    for (std::string& name : path) {
      if (name.empty() || IsDigit(name[0]) || !std::ranges::all_of(name, IsWordCharacter))
        name = Quote(name, '`');
    }
    names.push_back(Join(path, "."));
  }
  if (changes) SetProperty(properties, key::kStatsColumns, Join(names, ","));
}

}  // namespace lakesweep::delta
