#include "delta/log/table_config.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep::delta {
namespace {

std::optional<Field> LineageColumn(const TableConfig& config, std::string_view name_key, int id) {
  const auto name = FindProperty(config.properties, name_key);
  if (!name || !config.Enabled("rowTracking", key::kRowTracking)) return std::nullopt;
  Field field = Field::Of(*name, Type::kLong);
  if (config.IcebergCompatVersion() >= 3) field.id = id;
  return field;
}

Schema ColumnsOf(const TableConfig& config, const std::vector<std::string>& partitioning) {
  Schema columns = SchemaFromJson(config.SchemaJson(), config.mapping);
  for (Field& column : columns) {
    const auto is_it = [&](const std::string& name) { return EqualsIgnoreCase(name, column.name); };
    // The log spells an interval as a SQL literal, which is passed on as it is.
    if (!column.native_type.empty() && std::ranges::any_of(partitioning, is_it))
      column.type = Type::kString;
  }
  return columns;
}

FileLayout LayoutOf(const TableConfig& config, const std::vector<std::string>& partitioning) {
  const int iceberg = config.IcebergCompatVersion();
  return {
      .schema = ColumnsOf(config, partitioning),
      .match_by_id = config.mapping == ColumnMapping::kId,
      .can_drop_columns = config.mapping != ColumnMapping::kNone,
      .store_constants = iceberg > 0 || config.protocol.Has("materializePartitionColumns"),
      .allow_int96 = iceberg < 2,
      .allow_shredded_variants = !config.protocol.Has("variantShredding") ||
                                 config.Enabled("variantShredding", "delta.enableVariantShredding"),
      .stores_nested_ids = iceberg >= 2,
      .row_id = LineageColumn(config, key::kRowIdColumn, reserved_id::kRowId),
      .row_version = LineageColumn(config, key::kRowVersionColumn, reserved_id::kRowVersion),
  };
}

}  // namespace

ColumnMapping MappingOf(const Properties& properties) {
  const std::string mode = Lower(FindProperty(properties, key::kMappingMode).value_or("none"));
  if (mode == "none") return ColumnMapping::kNone;
  if (mode == "name") return ColumnMapping::kName;
  if (mode == "id") return ColumnMapping::kId;
  throw Refused("DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE", "{} is '{}', not none, name or id.",
                key::kMappingMode, mode);
}

TableConfig TableConfig::Parse(const Json& protocol, const Json& metadata) try {
  TableConfig config{.protocol = Protocol::FromJson(protocol), .metadata = metadata};
  config.protocol.RequireReadable();
  const auto provider = metadata.value("/format/provider"_json_pointer, "parquet");
  if (!EqualsIgnoreCase(provider, "parquet")) {
    throw Refused("DELTA_UNSUPPORTED_SOURCE", "The table's files are {}, not Parquet.", provider);
  }
  for (const auto& [name, value] : Member<Json::object_t>(metadata, "configuration").value_or({})) {
    if (!value.is_null()) config.properties[name] = value.get<std::string>();
  }
  config.mapping = MappingOf(config.properties);
  // Engines disagree on whether such a mode counts, and so on where the columns are.
  if (config.mapping != ColumnMapping::kNone && !config.protocol.Has("columnMapping") &&
      config.protocol.reader_version() != 2) {
    throw Refused("DELTA_FEATURES_PROTOCOL_METADATA_MISMATCH",
                  "{} is set, but the table's protocol lacks columnMapping.", key::kMappingMode);
  }
  const auto partitioning =
      Member<std::vector<std::string>>(metadata, "partitionColumns").value_or({});
  config.layout = std::make_shared<FileLayout>(LayoutOf(config, partitioning));
  for (const std::string& name : partitioning) {
    const Field* column = FindField(config.layout->schema, name);
    if (column == nullptr || column->type >= Type::kVoid) {
      throw Failed("DELTA_INVALID_PARTITION_COLUMN",
                   "The partition column {} is not a simple column of the table.", name);
    }
    config.partition_columns.push_back(*column);
  }
  return config;
} catch (const Json::exception&) {
  throw Damaged("DELTA_INVALID_ACTION", "The table's protocol, metadata or schema is malformed.");
}

bool TableConfig::Enabled(std::string_view feature, std::string_view switch_key) const {
  return protocol.Has(feature) && BoolProperty(properties, switch_key).value_or(false);
}

bool TableConfig::AssignsRowIds() const {
  return protocol.Has("rowTracking") && !Enabled("rowTracking", "delta.rowTrackingSuspended");
}

bool TableConfig::HasUniform() const {
  return !Trim(FindProperty(properties, key::kUniformFormats).value_or("")).empty();
}

int TableConfig::IcebergCompatVersion() const {
  for (int version = 3; version > 0; --version) {
    if (Enabled(Format("icebergCompatV{}", version),
                Format("delta.enableIcebergCompatV{}", version))) {
      return version;
    }
  }
  return 0;
}

Duration TableConfig::FileRetention() const {
  return IntervalProperty(properties, key::kFileRetention).value_or(kDefaultFileRetention);
}

Duration TableConfig::LogRetention() const {
  return std::max(FileRetention(),
                  IntervalProperty(properties, key::kLogRetention).value_or(std::chrono::days(30)));
}

Json TableConfig::SchemaJson() const {
  const auto text = Member<std::string>(metadata, "schemaString");
  if (!text) throw Damaged("DELTA_SCHEMA_NOT_SET", "The table's metadata has no schema.");
  return ParseJson(*text, "The table's schema");
}

}  // namespace lakesweep::delta
