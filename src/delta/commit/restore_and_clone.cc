#include "delta/commit/restore_and_clone.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/uuid.h"
#include "delta/commit/definition_commits.h"
#include "delta/commit/table_properties.h"
#include "delta/commit/transaction.h"
#include "delta/log/deletion_vector.h"
#include "delta/maintenance/vacuum_audit.h"
#include "table/holds.h"
#include "table/own_properties.h"

namespace lakesweep::delta {
namespace {

// These describe the log or guard the data, and must not go back in time with the rows.
bool OutlivesRestore(std::string_view name) {
  return name.starts_with(property::kOwnPrefix) || name.starts_with("delta.rowTracking.") ||
         std::ranges::contains(
             std::array{key::kCommitTimestamps, key::kTimestampsSinceVersion,
                        key::kTimestampsSinceTime, key::kMaxColumnId, key::kProtectedBefore},
             name);
}

Json RestoredMetadata(const TableConfig& now, const TableConfig& then,
                      const Properties& overrides) {
  Definition restored = Definition::Of(then);
  std::erase_if(restored.properties,
                [](const auto& entry) { return OutlivesRestore(entry.first); });
  for (const auto& [name, value] : now.properties) {
    if (OutlivesRestore(name)) restored.properties[name] = value;
  }
  for (const auto& [name, value] : overrides) SetProperty(restored.properties, name, value);
  // With a shorter retention, the next vacuum could delete the files needed to undo this restore.
  const auto keep_longer = [&](std::string_view name, Duration current, Duration old) {
    if (current > old)
      SetProperty(restored.properties, name, "interval " + FormatInterval(current));
  };
  keep_longer(key::kFileRetention, now.FileRetention(), then.FileRetention());
  keep_longer(key::kLogRetention, now.LogRetention(), then.LogRetention());

  // An identity column's high-water mark must not go back, or values would be reused.
  constexpr const char* kIdentityMark = "delta.identity.highWaterMark";
  const auto stored_name = [](const Json& field) {
    return field.at("metadata").value(kPhysicalNameKey, field.at("name"));
  };
  Json current = now.SchemaJson();
  ForEachField(current, [&](const Json& field) {
    if (!field.at("metadata").contains(kIdentityMark)) return;
    ForEachField(restored.schema, [&](Json& old) {
      if (stored_name(old) != stored_name(field)) return;
      old["metadata"][kIdentityMark] = field.at("metadata").at(kIdentityMark);
    });
  });
  return restored.ToMetadata();
}

void RequireStillStored(ObjectStore& store, const Snapshot& snapshot,
                        const std::vector<FileAction>& files) {
  ParallelFor(files.size(), store.traits(snapshot.root()).concurrency, [&](size_t i) {
    const FileAction& add = files[i];
    if (add.kind != FileAction::Kind::kAdd) return;
    const auto vector = add.vector ? VectorFile(snapshot.root(), *add.vector) : std::nullopt;
    if (store.Stat(snapshot.root().ResolveUri(add.path)) && (!vector || store.Stat(*vector)))
      return;
    throw Failed("DELTA_VERSION_VACUUMED",
                 "Version {} has been vacuumed: some of its files are gone.", snapshot.version());
  });
}

void RequireSameFeatures(const Protocol& now, const Snapshot& target) {
  for (const std::string& feature : target.config().protocol.features()) {
    if (now.features().contains(feature)) continue;
    throw Refused("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                  "Version {} has the feature {}, which was dropped since. Restore it with Spark.",
                  target.version(), feature);
  }
}

}  // namespace

RestoreMetrics CommitRestore(DeltaLog& log, const Snapshot& target, const Properties& overrides) {
  RestoreMetrics metrics;
  const int64_t checked_version = log.snapshot.version();
  Commit(log, [&] {
    // The caller has looked for held rows in that version only.
    if (log.snapshot.version() != checked_version && !ReadHolds(log.config().properties).empty()) {
      throw Retryable("DELTA_CONCURRENT_WRITE",
                      "Another writer committed meanwhile, and may have added rows that are on "
                      "hold. Try again.");
    }
    RequireSameFeatures(log.config().protocol, target);
    RequireNoVacuumOf(log.store, log.root(), target.version(), log.clock.Now());
    Draft draft{
        .operation = "RESTORE",
        .parameters = {{"version", std::to_string(target.version())}},
        .actions = {.metadata = RestoredMetadata(log.config(), target.config(), overrides)}};
    metrics = {.files_after = std::ssize(target.live())};
    for (const auto& [key, add] : log.snapshot.live().Read()) {
      if (target.live().contains(key)) continue;
      draft.actions.files.push_back(add.ToRemove(ToMillis(log.clock.Now()), true));
      ++metrics.files_removed;
      metrics.bytes_removed += add.size.value_or(0);
    }
    for (const auto& [key, add] : target.live().Read()) {
      metrics.bytes_after += add.size.value_or(0);
      if (log.snapshot.live().contains(key)) continue;

      draft.actions.files.emplace_back(add).data_change = true;
      ++metrics.files_restored;
      metrics.bytes_restored += add.size.value_or(0);
    }
    RequireStillStored(log.store, target, draft.actions.files);
    // Again, for a vacuum that began meanwhile and commits nothing that we would conflict with.
    RequireNoVacuumOf(log.store, log.root(), target.version(), log.clock.Now());
    // Clustering names columns, so it must match the restored schema.
    constexpr const char* kClustering = "delta.clustering";
    if (target.domains().contains(kClustering) || log.snapshot.domains().contains(kClustering)) {
      const Json columns =
          target.DomainSettings(kClustering).value("clusteringColumns", Json::array());
      draft.actions.domains.push_back(
          {{"domain", kClustering},
           {"configuration", DumpJson({{"clusteringColumns", columns}})},
           {"removed", false}});
    }
    draft.metrics = {{"tableSizeAfterRestore", metrics.bytes_after},
                     {"numRemovedFiles", metrics.files_removed},
                     {"removedFilesSize", metrics.bytes_removed},
                     {"numRestoredFiles", metrics.files_restored},
                     {"restoredFilesSize", metrics.bytes_restored},
                     {"numOfFilesAfterRestore", metrics.files_after}};
    return draft;
  });
  return metrics;
}

void CommitClone(DeltaLog& clone, const Snapshot& source, const Properties& overrides) {
  RequireNoVacuumOf(clone.store, source.root(), source.version(), clone.clock.Now());
  Definition definition = Definition::Of(source.config());
  definition.metadata["id"] = Uuid::Random().ToString();
  definition.metadata["createdTime"] = ToMillis(clone.clock.Now());
  definition.metadata.erase("name");
  // These are about the source's own log and folder.
  for (const auto name :
       {key::kTimestampsSinceVersion, key::kTimestampsSinceTime, key::kProtectedBefore,
        key::kUniformFormats, key::kSymlinkManifests, property::kStreamingDefinition}) {
    EraseProperty(definition.properties, name);
  }
  ApplyProperties({.set = overrides}, TableAge::kExisting, definition);

  Draft draft{
      .operation = "CLONE",
      .parameters = {{"source", "delta." + Quote(source.root().ToUri(), '`')},
                     {"sourceVersion", std::to_string(source.version())}},
      .metrics = {{"sourceNumOfFiles", source.live().size()}, {"numCopiedFiles", 0}},
      .actions = {.protocol = definition.protocol.ToJson(), .metadata = definition.ToMetadata()}};
  for (const auto& [name, domain] : source.domains()) draft.actions.domains.push_back(domain);
  for (const auto& [key, original] : source.live().Read()) {
    if (source.config().AssignsRowIds() && !original.base_row_id) {
      throw Refused("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                    "The source is only partly covered by rowTracking. Clone it with Spark.");
    }

    FileAction& add = draft.actions.files.emplace_back(original);
    add.data_change = true;
    add.path = source.root().ResolveUri(add.path).ToUri();
    add.default_row_commit_version.reset();
    if (const auto file = add.vector ? VectorFile(source.root(), *add.vector) : std::nullopt) {
      add.vector = std::make_shared<VectorDescriptor>("p", file->ToUri(), add.vector->offset,
                                                      add.vector->size, add.vector->cardinality);
    }
  }
  RequireStillStored(clone.store, source, draft.actions.files);
  Commit(
      clone,
      [&] {
        RequireNoTable(clone);
        return draft;
      },
      IfDefinitionChanges::kGoOn);
}

}  // namespace lakesweep::delta
