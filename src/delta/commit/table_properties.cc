#include "delta/commit/table_properties.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "base/uuid.h"
#include "delta/log/stats_columns.h"

namespace lakesweep::delta {
namespace {

enum class ValueKind : uint8_t { kBool, kCount, kInterval, kText };

struct KnownProperty {
  std::string_view key;
  ValueKind kind;
  // What the protocol needs when the value is true.
  std::string_view feature;
};

constexpr std::string_view kAutoCompact = "delta.autoOptimize.autoCompact";
constexpr std::string_view kCheckpointPolicy = "delta.checkpointPolicy";
constexpr std::string_view kMinReader = "delta.minReaderVersion";
constexpr std::string_view kMinWriter = "delta.minWriterVersion";

constexpr auto kKnown = std::to_array<KnownProperty>({
    {key::kAppendOnly, ValueKind::kBool, "appendOnly"},
    {key::kChangeFeed, ValueKind::kBool, "changeDataFeed"},
    {key::kCommitTimestamps, ValueKind::kBool, "inCommitTimestamp"},
    {key::kRowTracking, ValueKind::kBool, "rowTracking"},
    {key::kVectors, ValueKind::kBool, "deletionVectors"},
    {"delta.enableTypeWidening", ValueKind::kBool, "typeWidening"},
    {key::kLogCleanup, ValueKind::kBool},
    {key::kStatsAsJson, ValueKind::kBool},
    {key::kStatsAsStruct, ValueKind::kBool},
    {key::kSymlinkManifests, ValueKind::kBool},
    {kAutoCompact, ValueKind::kText},
    {"delta.autoOptimize.optimizeWrite", ValueKind::kBool},
    {"delta.randomizeFilePrefixes", ValueKind::kBool},
    {"delta.tuneFileSizesForRewrites", ValueKind::kBool},
    {key::kFileRetention, ValueKind::kInterval},
    {key::kLogRetention, ValueKind::kInterval},
    {key::kTransactionRetention, ValueKind::kInterval},
    {"delta.checkpointInterval", ValueKind::kCount},
    {"delta.randomPrefixLength", ValueKind::kCount},
    {key::kIndexedColumnCount, ValueKind::kText},
    {key::kStatsColumns, ValueKind::kText},
    {key::kMappingMode, ValueKind::kText},
    {kCheckpointPolicy, ValueKind::kText},
    {kMinReader, ValueKind::kCount},
    {kMinWriter, ValueKind::kCount},
    {key::kTargetFileSize, ValueKind::kText},
});

// Null for a property that is not Delta's.
const KnownProperty* FindKnown(std::string_view name) {
  if (!Lower(name).starts_with("delta.")) return nullptr;
  const auto* known =
      std::ranges::find_if(kKnown, [&](const auto& k) { return EqualsIgnoreCase(k.key, name); });
  if (known == kKnown.end()) {
    throw Refused("DELTA_UNKNOWN_CONFIGURATION",
                  "{} is not a Delta property that lakesweep can change. Check its spelling, or "
                  "change it with Spark.",
                  name);
  }
  return known;
}

// The value in the spelling that every engine reads.
std::string Normalized(const KnownProperty& known, const std::string& value) {
  const Properties one = {{std::string(known.key), value}};
  switch (known.kind) {
    case ValueKind::kBool:
      return BoolProperty(one, known.key) == true ? "true" : "false";
    case ValueKind::kCount:
      return std::to_string(IntegerProperty(one, known.key, 1, INT32_MAX).value_or(0));
    case ValueKind::kInterval:
      return "interval " + FormatInterval(IntervalProperty(one, known.key).value_or(Duration(0)));
    default:
      return known.key == key::kStatsColumns ? value : Lower(Trim(value));
  }
}

void ChangeMapping(ColumnMapping before, TableAge age, Definition& definition) {
  const ColumnMapping after = MappingOf(definition.properties);
  if (after == before) return;
  if (age == TableAge::kExisting &&
      (before != ColumnMapping::kNone || after != ColumnMapping::kName)) {
    throw Refused("DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
                  "{} can only change from none to name.", key::kMappingMode);
  }
  AssignColumnIds(definition.schema, 0, age, definition.properties);
  definition.protocol.Add("columnMapping");
}

void StartRowTracking(TableAge age, Definition& definition) {
  if (age == TableAge::kExisting) {
    throw Refused("DELTA_UNSUPPORTED_FEATURES_IN_CONFIG",
                  "lakesweep enables row tracking only on a new table. Spark can enable it here.");
  }
  definition.protocol.Add("domainMetadata");
  SetProperty(definition.properties, key::kRowIdColumn, "_row-id-col-" + Uuid::Random().ToString());
  SetProperty(definition.properties, key::kRowVersionColumn,
              "_row-commit-version-col-" + Uuid::Random().ToString());
}

void CheckConsistent(Definition& definition) {
  Properties& properties = definition.properties;
  IntegerProperty(properties, key::kIndexedColumnCount, -1, INT32_MAX);
  const std::string policy = FindProperty(properties, kCheckpointPolicy).value_or("classic");
  if (policy == "v2") definition.protocol.Add("v2Checkpoint");
  if (policy != "v2" && policy != "classic") {
    throw Failed("INVALID_PROPERTY_VALUE", "{} must be classic or v2.", kCheckpointPolicy);
  }
  const Schema columns = SchemaFromJson(definition.schema, ColumnMapping::kNone);
  for (const char* reserved : {"_change_type", "_commit_version", "_commit_timestamp"}) {
    if (FindField(columns, reserved) != nullptr &&
        BoolProperty(properties, key::kChangeFeed) == true) {
      throw Refused("DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
                    "The change feed needs the column name {} for itself.", reserved);
    }
  }
  if (BoolProperty(properties, key::kCommitTimestamps) != true) {
    EraseProperty(properties, key::kTimestampsSinceVersion);
    EraseProperty(properties, key::kTimestampsSinceTime);
  }
}

// Only the properties being set are checked, so that an old bad value cannot block a legal hold.
void CheckAcceptedBySpark(const Properties& set, const Definition& definition) {
  SizeProperty(set, key::kTargetFileSize);
  const auto compaction = FindProperty(set, kAutoCompact);
  if (compaction && !IsAmong(Lower(Trim(*compaction)), "true false auto legacy"))
    throw Failed("INVALID_PROPERTY_VALUE", "{} must be true, false, auto or legacy.", kAutoCompact);
  const auto both = {key::kVectors, key::kSymlinkManifests};
  if (std::ranges::any_of(both, [&](auto name) { return FindProperty(set, name).has_value(); }) &&
      std::ranges::all_of(
          both, [&](auto name) { return BoolProperty(definition.properties, name) == true; })) {
    throw Refused(
        "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED",
        "Symlink manifests cannot show deletion vectors, so {} and {} rule each other out.",
        key::kVectors, key::kSymlinkManifests);
  }
  if (FindProperty(set, key::kStatsColumns)) {
    RequireValidStatsColumns(
        TableConfig::Parse(definition.protocol.ToJson(), definition.ToMetadata()));
  }
}

}  // namespace

Definition Definition::Of(const TableConfig& config) {
  return {config.protocol, config.metadata, config.SchemaJson(), config.properties};
}

Json Definition::ToMetadata() const {
  Json action = metadata;
  action["schemaString"] = DumpJson(schema);
  action["configuration"] = properties;
  return action;
}

void AssignColumnIds(Json& schema, int64_t last_id, TableAge age, Properties& properties) {
  ForEachField(schema, [&](Json& field) {
    field["metadata"][kColumnIdKey] = ++last_id;
    field["metadata"][kPhysicalNameKey] =
        age == TableAge::kNew ? Json("col-" + Uuid::Random().ToString()) : field["name"];
  });
  SetProperty(properties, key::kMaxColumnId, std::to_string(last_id));
}

void ApplyProperties(const ChangeProperties& change, TableAge age, Definition& definition) {
  Properties& properties = definition.properties;
  const ColumnMapping mapping = MappingOf(properties);
  const bool tracked = BoolProperty(properties, key::kRowTracking) == true;
  for (const std::string& name : change.unset) {
    FindKnown(name);
    EraseProperty(properties, name);
  }
  for (const auto& [name, value] : change.set) {
    const KnownProperty* known = FindKnown(name);
    if (known == nullptr) {
      SetProperty(properties, name, value);
      continue;
    }
    const std::string normal = Normalized(*known, value);
    SetProperty(properties, known->key, normal);
    if (!known->feature.empty() && normal == "true") definition.protocol.Add(known->feature);
  }
  // These two ask for a protocol, and are not stored as properties.
  definition.protocol.RaiseVersions(IntegerProperty(properties, kMinReader, 1, 3).value_or(1),
                                    IntegerProperty(properties, kMinWriter, 1, 7).value_or(1));
  EraseProperty(properties, kMinReader);
  EraseProperty(properties, kMinWriter);
  ChangeMapping(mapping, age, definition);
  if (!tracked && BoolProperty(properties, key::kRowTracking) == true) {
    StartRowTracking(age, definition);
  }
  CheckConsistent(definition);
  CheckAcceptedBySpark(change.set, definition);
}

}  // namespace lakesweep::delta
