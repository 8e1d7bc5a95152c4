#include "iceberg/commit/column_names.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/commit/property_rules.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

constexpr auto kColumnSettings = std::to_array<std::string_view>(
    {kColumnMetrics, "write.parquet.bloom-filter-enabled.column.",
     "write.parquet.bloom-filter-fpp.column.", "write.parquet.bloom-filter-ndv.column.",
     "write.parquet.stats-enabled.column."});

void IndexNames(const Field& parent, const std::string& full_prefix,
                const std::string& short_prefix, ColumnNames& names) {
  for (const Field& field : parent.children) {
    const std::string full = full_prefix + field.name;
    const std::string brief = short_prefix + field.name;
    names.full_names[*field.id] = full;
    names.ids.emplace(full, *field.id);
    if (brief != full) names.ids.emplace(brief, *field.id);
    const bool is_left_out =
        field.type == Type::kStruct && parent.type != Type::kStruct && field.name != "key";
    IndexNames(field, full + ".", is_left_out ? short_prefix : brief + ".", names);
  }
}

// Each is a name, and what is wrong with it.
std::set<std::pair<std::string, std::string_view>> NameFaults(const Schema& schema,
                                                              const PartitionSpecs& specs) {
  std::set<std::pair<std::string, std::string_view>> faults;
  for (const Field& column : schema) {
    if (IsAmong(column.name,
                "_file _pos _deleted _spec_id _partition _row_id _last_updated_sequence_number"))
      faults.emplace(column.name, "one of Iceberg's metadata columns");
  }
  const ColumnNames names(schema);
  for (const std::string& name : names.full_names | std::views::values) {
    if (names.ids.count(name) > 1) faults.emplace(name, "a nested field");
  }
  for (const PartitionField& field : specs | std::views::values | std::views::join) {
    const auto column = names.ids.find(field.name);
    if (column != names.ids.end() && column->second != field.source_id)
      faults.emplace(field.name, "a partition field");
  }
  return faults;
}

bool MapsName(const Json& entry, const std::string& name) {
  return entry.contains("names") && std::ranges::contains(entry["names"], Json(name));
}

// `level` maps `fields`. Only new fields and new names are added: what it left out stays out.
void ExtendMapping(const Schema& fields, const Schema& former, Json& level) {
  for (const Field& field : fields) {
    const auto old = std::ranges::find(former, field.id, &Field::id);
    if (old == former.end()) level.push_back({{"field-id", *field.id}, {"names", Json::array()}});
    const auto entry = std::ranges::find_if(
        level, [&](const Json& one) { return Member<int>(one, "field-id") == field.id; });
    if (entry == level.end()) continue;
    // Unlike Java, do not take the name from the field that had it. The values that imported files
    // store under it would move to this column, or come back after they were dropped.
    if ((old == former.end() || old->name != field.name) &&
        std::ranges::none_of(level, [&](const Json& one) { return MapsName(one, field.name); }))
      (*entry)["names"].push_back(field.name);
    Json nested = entry->value("fields", Json());
    ExtendMapping(field.children, old == former.end() ? Schema() : old->children, nested);
    if (!nested.is_null()) (*entry)["fields"] = std::move(nested);
  }
}

}  // namespace

ColumnNames::ColumnNames(const Schema& schema) {
  IndexNames({.type = Type::kStruct, .children = schema}, "", "", *this);
}

void RequireUsableNames(const Schema& before, const Schema& after, const PartitionSpecs& specs) {
  const auto known = NameFaults(before, specs);
  for (const auto& fault : NameFaults(after, specs)) {
    if (known.contains(fault)) continue;
    throw Refused("ICEBERG_INVALID_COLUMN_NAME",
                  "{} is also the name of {}, so Spark could not read the table. Choose another.",
                  fault.first, fault.second);
  }
}

Properties FollowSchemaChange(Properties properties, const Schema& before, const Schema& after) {
  const ColumnNames old_names(before);
  const ColumnNames new_names(after);
  Properties moved;
  for (const std::string_view prefix : kColumnSettings) {
    for (const auto& [name, id] : old_names.ids) {
      const auto still = new_names.ids.find(name);
      if (still != new_names.ids.end() && still->second == id) continue;
      const auto setting = properties.extract(std::string(prefix) + name);
      if (setting && new_names.full_names.contains(id))
        moved[std::string(prefix) + new_names.full_names.at(id)] = setting.mapped();
    }
  }
  moved.merge(properties);
  const auto stored = moved.find(kNameMapping);
  if (const auto mapping = stored == moved.end() ? std::nullopt : ReadNameMapping(stored->second)) {
    Json extended = *mapping;
    ExtendMapping(after, before, extended);
    if (extended != *mapping) stored->second = DumpJson(extended);
  }
  return moved;
}

}  // namespace lakesweep::iceberg
