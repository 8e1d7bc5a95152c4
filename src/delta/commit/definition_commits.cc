#include "delta/commit/definition_commits.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/uuid.h"
#include "delta/commit/table_properties.h"
#include "delta/commit/transaction.h"
#include "delta/feature_gate.h"
#include "delta/log/live_files.h"
#include "delta/log/stats_columns.h"

namespace lakesweep::delta {
namespace {

// A field of the schema's JSON, and the list that contains it.
struct FieldPlace {
  Json* siblings = nullptr;
  size_t index = 0;
  std::vector<std::string> physical_path;

  Json& field() const { return (*siblings)[index]; }
};

FieldPlace Locate(Json& schema, const ColumnPath& path) {
  FieldPlace place;
  Json* type = &schema;
  for (const std::string& name : path) {
    // A path passes through an array as `element`, and through a map as `key` or `value`.
    const std::string part = Lower(name) + "Type";
    if (&name != &path.back() && type->contains(part)) {
      place.physical_path.push_back(name);
      type = &(*type)[part];
      continue;
    }
    Json none = Json::array();
    Json& fields = type->is_object() && type->contains("fields") ? (*type)["fields"] : none;
    const auto found = std::ranges::find_if(fields, [&](const Json& field) {
      return EqualsIgnoreCase(field.at("name").get<std::string>(), name);
    });
    if (found == fields.end()) {
      throw Failed("UNRESOLVED_COLUMN", "The table has no column {}.", Join(path, "."));
    }
    place.siblings = &(*type)["fields"];
    place.index = found - fields.begin();
    place.physical_path.push_back(found->at("metadata").at(kPhysicalNameKey));
    type = &(*found)["type"];
  }
  return place;
}

// Searches for `name` as a word without resolving references, so false positives are possible.
bool Mentions(std::string_view expression, std::string_view name) {
  const auto blank_symbols = [](std::string text) {
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0 && c != '_'; }, ' ');
    return " " + text + " ";
  };
  return blank_symbols(Lower(expression)).contains(blank_symbols(Lower(name)));
}

void RequireNoDependents(const TableConfig& config, const ColumnPath& path) {
  std::vector<Constraint> dependents = ConstraintsOf(config);
  std::erase_if(dependents, [](const Constraint& c) { return c.name.starts_with("length of "); });
  Json schema = config.SchemaJson();
  ForEachField(schema, [&](const Json& field) {
    dependents.push_back(
        {"the generated column " + field.at("name").get<std::string>(),
         Member<std::string>(field.at("metadata"), "delta.generationExpression").value_or("")});
  });
  for (const Constraint& dependent : dependents) {
    if (!Mentions(dependent.expression, path.back())) continue;
    throw Refused("DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE",
                  "Column {} is used by {}. Change that first.", Join(path, "."), dependent.name);
  }
}

void RequireIndependent(const TableConfig& config, const ColumnPath& path) {
  if (config.mapping == ColumnMapping::kNone) {
    throw Refused("DELTA_UNSUPPORTED_COLUMN_CHANGE",
                  "Renaming or dropping a column needs column mapping. Set {} to name first.",
                  key::kMappingMode);
  }
  if (config.protocol.Has("columnMappingUsageTracking")) {
    throw Refused(
        "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
        "lakesweep cannot change the columns of a table with columnMappingUsageTracking.");
  }
  RequireNoDependents(config, path);
}

bool HasRequiredField(const Field& parent) {
  return parent.type == Type::kStruct &&
         std::ranges::any_of(parent.children, [](const Field& field) {
           return !field.nullable || HasRequiredField(field);
         });
}

Draft Apply(const DeltaLog& log, const ChangeProperties& change, Definition& definition) {
  ApplyProperties(change, TableAge::kExisting, definition);
  if (log.config().ForbidsVectors() && BoolProperty(definition.properties, key::kVectors) == true) {
    throw Refused("DELTA_ICEBERG_COMPAT_VIOLATION", "icebergCompatV{} rules out deletion vectors.",
                  log.config().IcebergCompatVersion());
  }
  if (change.set.empty()) {
    return {.operation = "UNSET TBLPROPERTIES",
            .parameters = {{"properties", DumpJson(change.unset)}, {"ifExists", "true"}}};
  }
  return {.operation = "SET TBLPROPERTIES", .parameters = {{"properties", DumpJson(change.set)}}};
}

Draft Apply(const DeltaLog& log, const RenameColumn& rename, Definition& definition) {
  RequireIndependent(log.config(), rename.path);
  Locate(definition.schema, rename.path).field()["name"] = rename.new_name;
  FollowInStatsColumns(rename.path, rename.new_name, definition.properties);
  ApplyProperties({}, TableAge::kExisting, definition);
  for (Json& name : definition.metadata["partitionColumns"]) {
    if (rename.path.size() == 1 && EqualsIgnoreCase(name.get<std::string>(), rename.path[0])) {
      name = rename.new_name;
    }
  }
  ColumnPath new_path = rename.path;
  new_path.back() = rename.new_name;
  return {.operation = "RENAME COLUMN",
          .parameters = {{"oldColumnPath", Join(rename.path, ".")},
                         {"newColumnPath", Join(new_path, ".")}}};
}

Draft Apply(const DeltaLog& log, const DropColumns& drop, Definition& definition) {
  const TableConfig& config = log.config();
  auto pinned = ClusteringColumns(log.snapshot);
  for (const Field& column : config.partition_columns) pinned.push_back({column.stored_name});
  std::vector<std::string> names;
  for (const ColumnPath& path : drop.paths) {
    RequireIndependent(config, path);
    const FieldPlace place = Locate(definition.schema, path);
    names.push_back(Join(path, "."));
    if (std::ranges::any_of(pinned, [&](const auto& other) {
          return std::ranges::mismatch(place.physical_path, other).in1 == place.physical_path.end();
        })) {
      throw Refused("DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN",
                    "The table is partitioned or clustered by {}, so it cannot be dropped.",
                    names.back());
    }
    place.siblings->erase(place.index);
    FollowInStatsColumns(path, std::nullopt, definition.properties);
    if (place.siblings->size() <= (path.size() == 1 ? config.partition_columns.size() : 0)) {
      throw Refused("DELTA_DROP_COLUMN_ON_SINGLE_FIELD_SCHEMA",
                    "{} is the last data column of its table or struct.", names.back());
    }
  }
  return {.operation = "DROP COLUMNS", .parameters = {{"columns", DumpJson(names)}}};
}

bool UsesType(const Schema& schema, Type type) {
  return std::ranges::any_of(schema, [&](const Field& field) {
    return field.type == type || UsesType(field.children, type);
  });
}

void AddTypeFeatures(const Schema& columns, Protocol& protocol) {
  if (UsesType(columns, Type::kTimestampNtz)) protocol.Add("timestampNtz");
  if (UsesType(columns, Type::kVariant)) protocol.Add("variantType");
}

void CheckColumns(const TableConfig& config) {
  if (config.layout->schema.size() <= config.partition_columns.size()) {
    throw Failed("DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION",
                 "A table needs a column that is not a partition column.");
  }
  if (config.mapping != ColumnMapping::kNone) return;
  Json schema = config.SchemaJson();
  ForEachField(schema, [](const Json& field) {
    const auto name = field.at("name").get<std::string>();
    if (!NeedsDeltaMapping(name)) return;
    throw Failed("DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES",
                 "The column name '{}' needs column mapping. Rename it, or set {} to name.", name,
                 key::kMappingMode);
  });
}

Draft Apply(const DeltaLog& log, const AddColumns& add, Definition& definition) {
  Json added = SchemaToJson(add.columns);
  if (log.config().mapping != ColumnMapping::kNone) {
    int64_t last_id =
        IntegerProperty(definition.properties, key::kMaxColumnId, 0, INT32_MAX).value_or(0);
    ForEachField(definition.schema, [&](const Json& field) {
      last_id = std::max(last_id, field.at("metadata").value(kColumnIdKey, last_id));
    });
    AssignColumnIds(added, last_id, TableAge::kNew, definition.properties);
  }
  Json columns = Json::array();
  for (Json& field : added["fields"]) {
    field["nullable"] = true;
    definition.schema["fields"].push_back(field);
    columns.push_back({{"column", field}});
  }
  AddTypeFeatures(add.columns, definition.protocol);
  ApplyProperties({}, TableAge::kExisting, definition);
  CheckColumns(TableConfig::Parse(definition.protocol.ToJson(), definition.ToMetadata()));
  return {.operation = "ADD COLUMNS", .parameters = {{"columns", DumpJson(columns)}}};
}

}  // namespace

void RequireNoTable(const DeltaLog& log) {
  if (log.snapshot.version() < 0) return;
  throw Failed("DELTA_TABLE_ALREADY_EXISTS", "There is already a table at {}.", log.root());
}

void CommitCreate(DeltaLog& log, const TableDefinition& table, const Creation& creation) {
  Definition definition{
      .metadata = {{"id", Uuid::Random().ToString()},
                   {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
                   {"partitionColumns", Json::array()},
                   {"createdTime", ToMillis(log.clock.Now())}},
      .schema = SchemaToJson(table.schema)};
  for (const std::string& name : table.partition_columns) {
    const Field* column = FindField(table.schema, name);
    const Json stored = column == nullptr ? name : column->name;
    if (std::ranges::contains(definition.metadata["partitionColumns"], stored))
      throw BadUsage("INVALID_PARTITIONING", "{} repeats an earlier partition column.", name);
    definition.metadata["partitionColumns"].push_back(stored);
  }
  AddTypeFeatures(table.schema, definition.protocol);
  ApplyProperties({.set = table.properties}, TableAge::kNew, definition);
  for (const std::string& feature : creation.features) definition.protocol.Add(feature);
  for (const auto& [key, value] : creation.properties)
    SetProperty(definition.properties, key, value);

  Draft draft{
      .operation = "CREATE TABLE",
      .parameters = {{"partitionBy", DumpJson(definition.metadata["partitionColumns"])},
                     {"properties", DumpJson(definition.properties)}},
      .actions = {.protocol = definition.protocol.ToJson(), .metadata = definition.ToMetadata()},
      .blind_append = true};
  CheckColumns(TableConfig::Parse(definition.protocol.ToJson(), definition.ToMetadata()));
  Commit(
      log,
      [&] {
        RequireNoTable(log);
        return draft;
      },
      IfDefinitionChanges::kGoOn);
}

void CommitAlteration(DeltaLog& log, const Alteration& alteration) {
  Commit(log, [&]() -> std::optional<Draft> {
    const Definition before = Definition::Of(log.config());
    Definition after = before;
    Draft draft =
        std::visit([&](const auto& which) { return Apply(log, which, after); }, alteration);
    if (after.protocol != before.protocol) draft.actions.protocol = after.protocol.ToJson();
    draft.actions.metadata = after.ToMetadata();
    draft.blind_append = true;
    // A needless change of metadata would fail every other writer's open transaction.
    if (!draft.actions.protocol && draft.actions.metadata == before.ToMetadata())
      return std::nullopt;
    return draft;
  });
}

Properties PreviewProperties(const DeltaLog& log, const ChangeProperties& change) {
  Definition definition = Definition::Of(log.config());
  Apply(log, change, definition);
  return definition.properties;
}

void RequireClearable(const TableConfig& config, const ColumnPath& path) {
  // A constraint on a struct's field also reads the struct, and one on the struct its fields.
  for (const std::string& name : path) RequireNoDependents(config, {name});
  // To Spark, a NULL struct breaks the NOT NULL of its fields.
  if (HasRequiredField(*FindPath(config.layout->schema, path).back()))
    throw Refused("RULE_CANNOT_CLEAR_COLUMN", "{} has a NOT NULL field.", Join(path, "."));
  Json schema = config.SchemaJson();
  ForEachField(schema, [&](const Json& field) {
    const Json& metadata = field.at("metadata");
    if (EqualsIgnoreCase(field.at("name").get<std::string>(), path[0]) &&
        (metadata.contains("delta.generationExpression") ||
         metadata.contains("delta.identity.start")))
      throw Refused("RULE_CANNOT_CLEAR_COLUMN", "Column {} is generated.", path[0]);
  });
}

}  // namespace lakesweep::delta
