#include "delta/feature_gate.h"

#include "base/error.h"
#include "base/text.h"
#include "delta/commit/other_writers.h"
#include "table/own_properties.h"

namespace lakesweep::delta {
namespace {

// Spark refreshes these copies of the file list after each commit, and we cannot.
void RequireNoStaleCopies(const DeltaLog& log) {
  const TableConfig& config = log.config();
  if (BoolProperty(config.properties, property::kAllowStaleMetadata).value_or(false)) return;
  const bool has_manifests =
      BoolProperty(config.properties, key::kSymlinkManifests).value_or(false) ||
      log.store.Stat(log.root().Child("_symlink_format_manifest"));
  if (!config.HasUniform() && !has_manifests) return;
  throw Refused("STALE_METADATA_NOT_ALLOWED",
                "The table has {}, which would go on showing the old rows and then name vacuumed "
                "files. Set the table property {} to true, and regenerate them after each pass.",
                config.HasUniform() ? "UniForm metadata files" : "symlink manifests",
                property::kAllowStaleMetadata);
}

void RequireRowTrackingIntact(const TableConfig& config) {
  if (!config.Enabled("rowTracking", key::kRowTracking)) return;
  if (config.layout->row_id && config.layout->row_version && config.AssignsRowIds()) return;
  throw Refused("DELTA_MATERIALIZED_ROW_TRACKING_COLUMN_NAME_MISSING",
                "rowTracking is enabled, but is suspended or does not name its hidden columns.");
}

// Rewriting existing rows cannot violate these column features, but appending would have to compute
// or check them.
void RequirePlainColumns(const TableConfig& config) {
  const auto refuse = [](std::string_view obstacle) {
    throw Refused("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                  "lakesweep cannot add rows to a table that has {}. Use Spark for that.",
                  obstacle);
  };
  if (config.IcebergCompatVersion() > 0) refuse("icebergCompat");
  Json schema = config.SchemaJson();
  ForEachField(schema, [&](const Json& field) {
    const Json& metadata = field.at("metadata");
    if (config.protocol.Has("generatedColumns") &&
        metadata.contains("delta.generationExpression")) {
      refuse("generatedColumns");
    }
    if (metadata.contains("delta.identity.start")) refuse("identityColumns");
    if (metadata.contains("CURRENT_DEFAULT")) refuse("allowColumnDefaults");
    if (metadata.contains("__COLLATIONS")) refuse("collations");
    if (const auto declared = Member<std::string>(metadata, kStringLengthKey);
        declared &&
        (!declared->starts_with("varchar(") || !std::ranges::contains(schema["fields"], field))) {
      refuse("CHAR columns, or VARCHAR inside other types");
    }
  });
  const auto require_plain = [&](this auto&& self, const Field& field) -> void {
    if (field.type == Type::kVariant) refuse("variant columns");
    if (!field.native_type.empty()) refuse(Format("columns of type {}", field.native_type));
    for (const Field& child : field.children) self(child);
  };
  for (const Field& column : config.layout->schema) require_plain(column);
}

std::string InvariantOf(const std::string& column, std::string_view stored) try {
  return ParseJson(stored, "An invariant").at("expression").at("expression");
} catch (const std::exception&) {
  throw Refused("DELTA_UNRECOGNIZED_INVARIANT",
                "The invariant of column {} is not in a form that lakesweep knows.", column);
}

}  // namespace

void RequireCatalogCommits(const TableConfig& config) {
  if (config.protocol.Has(kCatalogManaged) &&
      config.Enabled("inCommitTimestamp", key::kCommitTimestamps) && !config.HasUniform())
    return;
  throw Refused("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                "lakesweep changes a managed table only while it has the feature {} and in-commit "
                "timestamps, and no UniForm.",
                kCatalogManaged);
}

void RequireAccess(const DeltaLog& log, Access access) {
  const TableConfig& config = log.config();
  if (access == Access::kStream) return;
  config.protocol.RequireWritable();
  if (log.managed) RequireCatalogCommits(config);
  if (log.managed && access == Access::kClone) {
    throw Refused("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                  "A managed table cannot be cloned: its catalog would vacuum the clone's files.");
  }
  if (access == Access::kAlter || access == Access::kVacuum || access == Access::kClone) return;
  if (access == Access::kDelete && BoolProperty(config.properties, key::kAppendOnly) == true) {
    throw Refused("DELTA_CANNOT_MODIFY_APPEND_ONLY",
                  "The table is append-only. Set {} to false to let rows be deleted.",
                  key::kAppendOnly);
  }
  if (access == Access::kAppend) RequirePlainColumns(config);
  RequireRowTrackingIntact(config);
  RequireNoStaleCopies(log);
  RequireSafeWriters(log, config);
}

std::vector<Constraint> ConstraintsOf(const TableConfig& config) {
  constexpr std::string_view kPrefix = "delta.constraints.";
  std::vector<Constraint> constraints;
  for (const auto& [name, expression] : config.properties) {
    if (Lower(name).starts_with(kPrefix)) {
      constraints.push_back({name.substr(kPrefix.size()), expression});
    }
  }
  Json schema = config.SchemaJson();
  ForEachField(schema, [&](const Json& field) {
    const auto name = field.at("name").get<std::string>();
    if (const auto invariant = Member<std::string>(field.at("metadata"), "delta.invariants")) {
      constraints.push_back({"invariant of " + name, InvariantOf(name, *invariant)});
    }
    if (const auto type = Member<std::string>(field.at("metadata"), kStringLengthKey);
        type && type->contains('(')) {
      constraints.push_back(
          {"length of " + name, Format("{0} IS NULL OR length({0}) <= {1}", Quote(name, '`'),
                                       type->substr(type->find('(')))});
    }
  });
  return constraints;
}

}  // namespace lakesweep::delta
