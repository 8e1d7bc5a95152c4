#include "iceberg/definition_commits.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/uuid.h"
#include "iceberg/scan.h"
#include "iceberg/schema_json.h"
#include "iceberg/snapshot_builder.h"

namespace lakesweep::iceberg {
namespace {

Properties CheckedProperties(const Properties& given) {
  Properties checked;
  for (const auto& [key, value] : given) {
    const std::string name = Lower(key);
    if (name.starts_with("delta.") ||
        (name.starts_with("iceberg.") && !EqualsIgnoreCase(key, kFileRetention))) {
      throw Refused("UNKNOWN_PROPERTY",
                    "{} would have no effect on an Iceberg table. Its retention is {}, and "
                    "write.delete.mode chooses how rows are deleted.",
                    key, kFileRetention);
    }
    if (name == "format-version" || name.starts_with("encryption."))
      throw Refused("ICEBERG_UNSUPPORTED_FEATURE", "lakesweep cannot set {} here.", key);
    if (name == "write.delete.mode" && value != "copy-on-write" && value != "merge-on-read") {
      throw Failed("INVALID_PROPERTY_VALUE", "{} must be copy-on-write or merge-on-read.", key);
    }
    checked[name.starts_with("iceberg.") ? std::string(kFileRetention) : key] = value;
  }
  IntervalProperty(checked, kFileRetention);
  BoolProperty(checked, "gc.enabled");
  return checked;
}

// `text` is a column, or as in `days(at)` and `bucket(16,id)`.
Json PartitionFieldOf(const std::string& text, const Schema& schema, int field) {
  std::string transform = "identity";
  std::string name = text;
  std::string suffix;
  if (FindField(schema, text) == nullptr && text.ends_with(')')) {
    const size_t open = text.find('(');
    const auto arguments =
        Split(std::string_view(text).substr(open + 1, text.size() - open - 2), ',');
    transform = Lower(text.substr(0, open));
    if (transform.ends_with('s')) transform.pop_back();
    const bool has_width = transform == "bucket" || transform == "truncate";
    const bool is_time = std::ranges::contains(Split("year month day hour", ' '), transform);
    if (arguments.size() != (has_width ? 2U : 1U) || (!has_width && !is_time) ||
        (has_width && ParseNumber<int>(arguments[0]) <= 0)) {
      throw BadUsage("INVALID_PARTITIONING",
                     "{} is not years, months, days or hours of a column, nor bucket(n, column) or "
                     "truncate(n, column).",
                     text);
    }
    name = arguments.back();
    suffix = transform == "truncate" ? "_trunc" : "_" + transform;
    const Field* column = FindField(schema, name);
    if (column != nullptr && is_time &&
        (!IsTime(column->type) || (transform == "hour" && column->type == Type::kDate))) {
      throw BadUsage("INVALID_PARTITIONING", "Column {} has no {}.", name, transform);
    }
    if (has_width) transform += Format("[{}]", arguments[0]);
  }
  const Field* column = FindField(schema, name);
  if (column == nullptr || column->type >= Type::kVoid)
    throw Failed("UNRESOLVED_COLUMN", "The table has no plain column {} to partition by.", name);
  return {{"source-id", column->id.value_or(0)},
          {"field-id", field},
          {"name", column->name + suffix},
          {"transform", transform}};
}

// The list that the field stands in, and its place there.
std::pair<Json*, size_t> LocateField(Json& schema, const ColumnPath& path) {
  Json* type = &schema;
  std::pair<Json*, size_t> place;
  for (const std::string& name : path) {
    if (&name != &path.back() && type->is_object() && !type->contains("fields") &&
        type->contains(Lower(name))) {
      type = &(*type)[Lower(name)];
      continue;
    }
    Json* fields = type->is_object() && type->contains("fields") ? &(*type)["fields"] : nullptr;
    size_t index = 0;
    while (fields != nullptr && index < fields->size() &&
           !EqualsIgnoreCase((*fields)[index].at("name").get<std::string>(), name))
      ++index;
    if (fields == nullptr || index == fields->size())
      throw Failed("UNRESOLVED_COLUMN", "The table has no column {}.", Join(path, "."));
    place = {fields, index};
    type = &(*fields)[index]["type"];
  }
  return place;
}

void RequireUnusedName(const Json& fields, const std::string& name) {
  if (std::ranges::none_of(fields, [&](const Json& field) {
        return EqualsIgnoreCase(field.at("name").get<std::string>(), name);
      }))
    return;
  throw Failed("COLUMN_ALREADY_EXISTS", "There is already a column {}.", name);
}

void EditSchema(const Metadata& table, const RenameColumn& rename, Json& schema, int& /*last_id*/) {
  const auto [fields, index] = LocateField(schema, rename.path);
  RequireUnusedName(*fields, rename.new_name);
  if (table.properties.contains("write.metadata.metrics.column." + Join(rename.path, "."))) {
    throw Refused(
        "ICEBERG_UNSUPPORTED_FEATURE",
        "The column has a metrics mode of its own, which goes by its name. Rename it with Spark.");
  }
  (*fields)[index]["name"] = rename.new_name;
}

void EditSchema(const Metadata& table, const DropColumns& drop, Json& schema, int& /*last_id*/) {
  std::set<int> pinned = schema.value("identifier-field-ids", std::set<int>());
  for (const char* list : {"partition-specs", "sort-orders"}) {
    for (const Json& one : table.json.value(list, Json::array())) {
      for (const Json& field : one.at("fields")) pinned.insert(field.value("source-id", -1));
    }
  }
  for (const ColumnPath& path : drop.paths) {
    const auto [fields, index] = LocateField(schema, path);
    ForEachField({{"fields", Json::array({(*fields)[index]})}}, [&](const Json& field,
                                                                    int /*depth*/) {
      if (pinned.contains(field.at("id")))
        throw Refused(
            "ICEBERG_COLUMN_IN_USE",
            "The table is or was partitioned, sorted or identified by {}, so it cannot be dropped.",
            Join(path, "."));
    });
    fields->erase(index);
    if (fields->empty())
      throw Refused("ICEBERG_COLUMN_IN_USE", "{} is the last column of its table or struct.",
                    Join(path, "."));
  }
}

void EditSchema(const Metadata& /*table*/, const AddColumns& add, Json& schema, int& last_id) {
  Json added = SchemaToJson(add.columns, last_id);
  for (Json& field : added["fields"]) {
    RequireUnusedName(schema["fields"], field["name"]);
    field["required"] = false;
    schema["fields"].push_back(field);
  }
}

Json UpdatesFor(const Metadata& table, const ChangeProperties& change) {
  Json set = Json::object();
  Json removals = Json::array();
  const Properties checked = CheckedProperties(change.set);
  for (const auto& [key, value] : checked) {
    if (!table.properties.contains(key) || table.properties.at(key) != value) set[key] = value;
  }
  for (const auto& [key, value] : table.properties) {
    const bool is_unset = std::ranges::any_of(
        change.unset, [&](const std::string& name) { return EqualsIgnoreCase(name, key); });
    if (!checked.contains(key) && (is_unset || FindProperty(checked, key))) removals.push_back(key);
  }
  Json list = Json::array();
  if (!set.empty()) list.push_back({{"action", "set-properties"}, {"updates", set}});
  if (!removals.empty()) list.push_back({{"action", "remove-properties"}, {"removals", removals}});
  return list;
}

template <typename SchemaChange>
Json UpdatesFor(const Metadata& table, const SchemaChange& change) {
  Json schema = table.schema_json.at(table.schema_id);
  int last_id = table.json.at("last-column-id");
  EditSchema(table, change, schema, last_id);
  schema["schema-id"] = table.schemas.rbegin()->first + 1;
  return Json::array({{{"action", "add-schema"}, {"schema", schema}, {"last-column-id", last_id}},
                      {{"action", "set-current-schema"}, {"schema-id", -1}}});
}

}  // namespace

Json DraftTable(const TableDefinition& definition, Instant now) {
  Properties properties = definition.properties;
  const int64_t version = IntegerProperty(properties, "format-version", 1, 3).value_or(2);
  EraseProperty(properties, "format-version");
  int last_id = 0;
  Json schema = SchemaToJson(definition.schema, last_id);
  schema["schema-id"] = 0;
  Json spec = Json::array();
  int last_field = 999;
  for (const std::string& text : definition.partition_columns) {
    const Json field = PartitionFieldOf(text, SchemaFromJson(schema), ++last_field);
    RequireUnusedName(spec, field["name"]);
    spec.push_back(field);
  }
  Json table = {{"format-version", version},
                {"table-uuid", Uuid::Random().ToString()},
                {"location", definition.location ? Json(definition.location->ToString()) : Json()},
                {"last-updated-ms", ToMillis(now)},
                {"last-column-id", last_id},
                {"schemas", Json::array({schema})},
                {"current-schema-id", 0},
                {"partition-specs", Json::array({{{"spec-id", 0}, {"fields", spec}}})},
                {"default-spec-id", 0},
                {"last-partition-id", last_field},
                {"sort-orders", Json::array({{{"order-id", 0}, {"fields", Json::array()}}})},
                {"default-sort-order-id", 0},
                {"properties", CheckedProperties(properties)}};
  if (version == 1) table.update({{"schema", schema}, {"partition-spec", spec}});
  if (version > 1) table["last-sequence-number"] = 0;
  if (version > 2) table["next-row-id"] = 0;
  return table;
}

void CommitAlteration(State& state, const Alteration& alteration) {
  state.Commit([&, rules = state.rules_version()]() -> std::optional<Updates> {
    state.RequireRules(rules);
    Json list =
        std::visit([&](const auto& which) { return UpdatesFor(*state.table, which); }, alteration);
    return list.empty() ? std::nullopt : std::optional(Updates{std::move(list)});
  });
}

RestoreMetrics CommitRestore(State& state, int64_t snapshot, const Properties& overrides) {
  RestoreMetrics metrics;
  state.Commit([&] {
    const Metadata& table = *state.table;
    // A snapshot that is still there has all its files, since they go only after it.
    if (!table.snapshots.contains(snapshot))
      throw Failed("ICEBERG_SNAPSHOT_NOT_FOUND", "Snapshot {} has expired meanwhile.", snapshot);
    const auto sizes_in = [&](const Snapshot* one) {
      std::map<Location, int64_t> sizes;
      for (const LiveFile& file : SelectLiveFiles(state, one, {}, {}))
        sizes[file.recipe.location] = file.size;
      return sizes;
    };
    auto before = sizes_in(table.current());
    metrics = {};
    for (const auto& [file, size] : sizes_in(&table.snapshots.at(snapshot))) {
      const int64_t restored = before.erase(file) == 0 ? 1 : 0;
      metrics = {metrics.files_after + 1,
                 metrics.bytes_after + size,
                 0,
                 0,
                 metrics.files_restored + restored,
                 metrics.bytes_restored + (restored * size)};
    }
    metrics.files_removed = std::ssize(before);
    for (const auto& [file, size] : before) metrics.bytes_removed += size;
    Json list = UpdatesFor(table, ChangeProperties{overrides});
    list.push_back(MoveMain(table, snapshot));
    return Updates{std::move(list)};
  });
  return metrics;
}

}  // namespace lakesweep::iceberg
