#include "iceberg/commit/definition_commits.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/uuid.h"
#include "datafile/delete_files.h"
#include "iceberg/commit/column_names.h"
#include "iceberg/commit/property_rules.h"
#include "iceberg/commit/snapshot_builder.h"
#include "iceberg/metadata/scan.h"
#include "iceberg/metadata/schema_json.h"
#include "table/holds.h"

namespace lakesweep::iceberg {
namespace {

bool IsTimeUnit(std::string_view transform) { return IsAmong(transform, "year month day hour"); }

// The specification's "Partition Transforms".
bool CanTransform(std::string_view transform, Type type) {
  if (IsTimeUnit(transform)) return IsTime(type) && (transform != "hour" || type != Type::kDate);
  return IsInteger(type) || type == Type::kDecimal || type == Type::kString ||
         type == Type::kBinary || (transform == "bucket" && IsTime(type));
}

// `text` is a column, or as in `days(at)` and `bucket(16,id)`.
PartitionField PartitionFieldOf(const std::string& text, const Schema& schema, int field) {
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
    if (arguments.size() != (has_width ? 2U : 1U) || (!has_width && !IsTimeUnit(transform)) ||
        (has_width && ParseNumber<int>(arguments[0]) <= 0)) {
      throw BadUsage("INVALID_PARTITIONING",
                     "{} is not years, months, days or hours of a column, nor bucket(n, column) or "
                     "truncate(n, column).",
                     text);
    }
    name = arguments.back();
    suffix = transform == "truncate" ? "_trunc" : "_" + transform;
    const Field* column = FindField(schema, name);
    if (column != nullptr && !CanTransform(transform, column->type)) {
      throw BadUsage("INVALID_PARTITIONING", "Column {} is a {}, to which {} does not apply.", name,
                     TypeName(*column), transform);
    }
    if (has_width) transform += Format("[{}]", arguments[0]);
  }
  const Field* column = FindField(schema, name);
  if (column == nullptr || column->type >= Type::kVoid)
    throw Failed("UNRESOLVED_COLUMN", "The table has no plain column {} to partition by.", name);
  return {column->id.value_or(0), field, column->name + suffix, transform};
}

PartitionSpec SpecOf(const std::vector<std::string>& texts, const Schema& schema) {
  PartitionSpec spec;
  for (const std::string& text : texts) {
    const PartitionField field =
        PartitionFieldOf(text, schema, kFirstPartitionField + static_cast<int>(spec.size()));
    const auto repeats = [&](const PartitionField& other) {
      return EqualsIgnoreCase(other.name, field.name) ||
             (other.source_id == field.source_id && IsTimeUnit(other.transform) &&
              IsTimeUnit(field.transform));
    };
    if (std::ranges::any_of(spec, repeats))
      throw BadUsage("INVALID_PARTITIONING", "{} repeats an earlier partition field.", text);
    spec.push_back(field);
  }
  return spec;
}

// Returns the list that contains the field, and the field's index in it.
std::pair<Json*, size_t> LocateField(Json& schema, const ColumnPath& path) {
  Json* type = &schema;
  std::pair<Json*, size_t> place;
  for (const std::string& name : path) {
    if (&name != &path.back() && type->is_object() && !type->contains("fields") &&
        IsAmong(Lower(name), "element key value") && type->contains(Lower(name))) {
      if (Lower(name) == "key") {
        throw Refused("ICEBERG_COLUMN_IN_USE", "{} is part of a map's key, which cannot change.",
                      Join(path, "."));
      }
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

void EditSchema(const Metadata& /*table*/, const RenameColumn& rename, Json& schema,
                int& /*last_id*/) {
  const auto [fields, index] = LocateField(schema, rename.path);
  RequireUnusedName(*fields, rename.new_name);
  (*fields)[index]["name"] = rename.new_name;
}

void EditSchema(const Metadata& table, const DropColumns& drop, Json& schema, int& /*last_id*/) {
  std::set<int> pinned = schema.value("identifier-field-ids", std::set<int>());
  for (const char* list : {"partition-specs", "sort-orders"}) {
    for (const Json& one : table.json.value(list, Json::array())) {
      for (const Json& field : one.at("fields")) pinned.insert_range(SourceIdsOf(field));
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

// Appends what turns the table's properties into `after`.
void AddPropertyUpdates(const Metadata& table, const Properties& after, Json& list) {
  Json set = Json::object();
  Json removals = Json::array();
  for (const auto& [key, value] : after) {
    if (!table.properties.contains(key) || table.properties.at(key) != value) set[key] = value;
  }
  for (const auto& [key, value] : table.properties) {
    if (!after.contains(key)) removals.push_back(key);
  }
  if (!set.empty()) list.push_back({{"action", "set-properties"}, {"updates", set}});
  if (!removals.empty()) list.push_back({{"action", "remove-properties"}, {"removals", removals}});
}

// Whether work planned under the properties `before` could delete what `after` would keep.
bool MayKeepMore(const Properties& before, const Properties& after) {
  const auto changes = [&](std::string_view key) {
    return FindProperty(before, key) != FindProperty(after, key);
  };
  const auto is_new_guard = [&](const std::string& key) {
    return (IsHoldKey(key) || key.starts_with("history.expire.") || key == "gc.enabled") &&
           changes(key);
  };
  const auto is_changed_rule = [&](const std::string& key) {
    const bool is_rule = key == property::kExpireInDays || key.starts_with(property::kRulePrefix);
    return (is_rule || key == property::kTimestampColumn ||
            key.starts_with(property::kLeadPrefix)) &&
           (changes(key) || (is_rule && (changes(property::kTimeZone) ||
                                         changes(property::kPredictiveOptimization))));
  };
  return std::ranges::any_of(after | std::views::keys, is_new_guard) || changes(kFileRetention) ||
         std::ranges::any_of(before | std::views::keys, is_changed_rule);
}

// An empty snapshot moves `main`, so that concurrent commits conflict and are planned again under
// the new properties.
Json EmptyAppend(const State& state) try {
  return SnapshotBuilder(state).Finish("append", {}).list;
} catch (const Error& error) {
  // A hold must be set even by someone who may not write files, or on a damaged table.
  if (error.kind() == ErrorKind::kRetryable || state.LoadNewest()->file != state.table->file) throw;
  return Json::array();
}

Json UpdatesFor(const State& state, const ChangeProperties& change) {
  const Metadata& table = *state.table;
  const Properties after = PropertiesAfter(table, change);
  const bool needs_snapshot = !state.operations->notices_properties() &&
                              table.current() != nullptr && MayKeepMore(table.properties, after);
  Json list = needs_snapshot ? EmptyAppend(state) : Json::array();
  AddPropertyUpdates(table, after, list);
  return list;
}

template <typename SchemaChange>
Json UpdatesFor(const State& state, const SchemaChange& change) {
  const Metadata& table = *state.table;
  Json schema = table.schema_json.at(table.schema_id);
  int last_id = table.json.at("last-column-id");
  EditSchema(table, change, schema, last_id);
  const Schema& before = table.schemas.at(table.schema_id);
  const Schema after = SchemaFromJson(schema);
  RequireUsableNames(before, after, table.specs);
  schema["schema-id"] = table.schemas.rbegin()->first + 1;
  Json list =
      Json::array({{{"action", "add-schema"}, {"schema", schema}, {"last-column-id", last_id}},
                   {{"action", "set-current-schema"}, {"schema-id", -1}}});
  AddPropertyUpdates(table, FollowSchemaChange(table.properties, before, after), list);
  return list;
}

int64_t HeadOf(const Metadata& table) {
  return table.current() == nullptr ? -1 : table.current()->id;
}

std::set<Location> FilesOf(const std::vector<LiveFile>& live) {
  std::set<Location> files;
  DeleteFilesInUse in_use;
  for (const LiveFile& file : live) {
    files.insert(file.scan.location);
    if (file.scan.deletes) files.insert(*file.scan.deletes->file);
    in_use.Add(file.scan);
  }
  for (const DeleteFileSource* deletes : in_use.List()) files.insert(deletes->file);
  return files;
}

// A vacuum that is short of space, or another tool, may delete files before their snapshot goes.
void RequireStillStored(const State& state, int64_t snapshot, const std::vector<LiveFile>& restored,
                        const std::vector<LiveFile>& current) {
  std::vector<Location> files;
  std::ranges::set_difference(FilesOf(restored), FilesOf(current), std::back_inserter(files));
  ParallelFor(files.size(), ReadersFor(state), [&](size_t i) {
    if (state.store.Stat(files[i])) return;
    throw Failed("ICEBERG_SNAPSHOT_VACUUMED",
                 "Snapshot {} has been vacuumed: some of its files are gone.", snapshot);
  });
}

RestoreMetrics MeasureRestore(const std::vector<LiveFile>& restored,
                              const std::vector<LiveFile>& current) {
  std::map<Location, int64_t> removed;
  for (const LiveFile& file : current) removed[file.scan.location] = file.size;
  RestoreMetrics metrics{.files_after = std::ssize(restored)};
  for (const LiveFile& file : restored) {
    metrics.bytes_after += file.size;
    if (removed.erase(file.scan.location) > 0) continue;
    ++metrics.files_restored;
    metrics.bytes_restored += file.size;
  }
  metrics.files_removed = std::ssize(removed);
  for (const auto& [file, size] : removed) metrics.bytes_removed += size;
  return metrics;
}

}  // namespace

Json DraftTable(const TableDefinition& definition, Instant now) {
  Properties properties = definition.properties;
  const int64_t version = IntegerProperty(properties, "format-version", 1, 3).value_or(2);
  EraseProperty(properties, "format-version");
  int last_id = 0;
  Json schema = SchemaToJson(definition.schema, last_id);
  schema["schema-id"] = 0;
  const Schema columns = SchemaFromJson(schema);
  const PartitionSpec fields = SpecOf(definition.partition_columns, columns);
  RequireUsableNames({}, columns, {{0, fields}});
  Json spec = Json::array();
  for (const PartitionField& field : fields) {
    spec.push_back({{"source-id", field.source_id},
                    {"field-id", field.id},
                    {"name", field.name},
                    {"transform", field.transform}});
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
                {"last-partition-id", kFirstPartitionField - 1 + std::ssize(fields)},
                {"sort-orders", Json::array({{{"order-id", 0}, {"fields", Json::array()}}})},
                {"default-sort-order-id", 0},
                {"properties", CheckedProperties(properties, columns)}};
  if (version == 1) table.update({{"schema", schema}, {"partition-spec", spec}});
  if (version > 1) table["last-sequence-number"] = 0;
  if (version > 2) table["next-row-id"] = 0;
  return table;
}

void CommitAlteration(State& state, const Alteration& alteration) {
  state.Commit([&]() -> std::optional<Updates> {
    Json list = std::visit([&](const auto& which) { return UpdatesFor(state, which); }, alteration);
    return list.empty() ? std::nullopt : std::optional(Updates{std::move(list)});
  });
}

bool CommitDropRef(State& state, const std::string& name, RefKind kind) {
  if (name == kMain) throw Refused("ICEBERG_MAIN_BRANCH", "The branch main cannot be dropped.");
  bool is_there = false;
  state.Commit([&]() -> std::optional<Updates> {
    const auto ref = state.table->refs.find(name);
    is_there =
        ref != state.table->refs.end() && ref->second.is_branch == (kind == RefKind::kBranch);
    if (!is_there) return std::nullopt;
    return Updates{Json::array({{{"action", "remove-snapshot-ref"}, {"ref-name", name}}})};
  });
  return is_there;
}

RestoreMetrics CommitRestore(State& state, int64_t snapshot, const Properties& overrides) {
  RestoreMetrics metrics;
  const MetadataPtr checked = state.table;
  state.Commit([&] {
    const Metadata& table = *state.table;
    // The caller has looked for held rows in that snapshot only.
    if (HeadOf(table) != HeadOf(*checked) && !ReadHolds(table.properties).empty()) {
      throw Retryable("ICEBERG_CONCURRENT_WRITE",
                      "Another writer committed meanwhile, and may have added rows that are on "
                      "hold. Try again.");
    }
    if (!table.snapshots.contains(snapshot))
      throw Failed("ICEBERG_SNAPSHOT_NOT_FOUND", "Snapshot {} has expired meanwhile.", snapshot);
    const auto restored = SelectLiveFiles(state, &table.snapshots.at(snapshot), {}, {});
    const auto current = SelectLiveFiles(state, table.current(), {}, {});
    RequireStillStored(state, snapshot, restored, current);
    metrics = MeasureRestore(restored, current);
    Json list = Json::array();
    AddPropertyUpdates(table, PropertiesAfter(table, {overrides}), list);
    list.push_back(MoveMain(table, snapshot));
    return Updates{std::move(list)};
  });
  return metrics;
}

Properties PropertiesAfter(const Metadata& table, const ChangeProperties& change) {
  Properties after = table.properties;
  Properties checked = CheckedProperties(change.set, table.schemas.at(table.schema_id));
  for (const std::string& key : change.unset) EraseProperty(after, key);
  for (const auto& [key, value] : checked) EraseProperty(after, key);
  after.merge(checked);
  return after;
}

}  // namespace lakesweep::iceberg
