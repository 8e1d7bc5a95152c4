#include "iceberg/maintenance/traces.h"

#include <ranges>
#include <unordered_set>

#include "base/text.h"
#include "iceberg/maintenance/journal.h"
#include "iceberg/maintenance/lingering_values.h"
#include "iceberg/maintenance/retention.h"
#include "iceberg/metadata/bounds.h"
#include "iceberg/metadata/schema_json.h"
#include "table/conventions.h"

namespace lakesweep::iceberg {
namespace {

bool HasBounds(const Fields& file) {
  return std::ranges::any_of(std::array{id::kLowerBounds, id::kUpperBounds}, [&](int metric) {
    return file.contains(metric) && !file.at(metric).items().empty();
  });
}

Concerned InDroppedFields(const Metadata& table, const TraceQuery& query, const PartitionSpec& spec,
                          const Fields& file) {
  if (query.all_deletions) return {};
  Concerned found = Concerned::None();
  for (const std::string& value : ListDroppedValues(table.schemas.at(table.schema_id), spec, file))
    found.Add(query.subjects->InDropped({}, value));
  return found;
}

Concerned InColumns(const TraceQuery& query, const PartitionSpec& spec, const Fields& file) {
  const BoundsSource bounds = [&](auto path) {
    return StatedBoundsInFile(*path.back(), spec, file);
  };
  const bool may_match =
      query.predicate != nullptr && query.predicate->JudgeBy(bounds) != Match::kNone;
  return may_match ? query.subjects->InBounds(bounds) : Concerned::None();
}

bool HasDroppedSource(const Metadata& table, const PartitionSpec& spec) {
  return std::ranges::any_of(spec, [&](const PartitionField& field) {
    return field.transform != "void" && field.source_id >= 0 &&
           PathToField(table.schemas.at(table.schema_id), field.source_id).empty();
  });
}

// An earlier metadata file is deleted one retention period after its successor was written.
void TraceEarlierMetadata(const State& state, const TraceQuery& query, std::vector<Trace>& traces) {
  const Metadata& table = *state.table;
  // `write.metadata.path` may have changed.
  std::set<Location> folders = {ToLocation(table.MetadataFolder()),
                                ToLocation(table.location).Child("metadata")};
  for (const Json& entry : table.json["metadata-log"])
    folders.insert(ToLocation(entry.at("metadata-file")).Parent());
  std::vector<ObjectInfo> stored;
  for (const Location& folder : folders) {
    for (ObjectInfo& file : state.store.ListFolder(folder)) {
      file.key = folder.Child(file.key).ToString();
      if (IsIcebergMetadataName(file.key)) stored.push_back(std::move(file));
    }
  }
  std::ranges::stable_sort(stored, {},
                           [](const ObjectInfo& file) { return MetadataNumber(file.key); });
  std::vector<std::string> files;
  for (const ObjectInfo& file : stored) {
    if (MetadataNumber(file.key) >= MetadataNumber(table.file)) break;
    files.push_back(file.key);
  }
  const Duration wait =
      std::max(table.FileRetention(), state.operations->metadata_min_age().value_or(Duration(0)));
  for (const auto& [index, values] : std::views::enumerate(ReadLingeringValues(state, files))) {
    const Instant replaced = stored[std::min<size_t>(index + 1, stored.size() - 1)].modified;
    const Instant clears = std::max(state.clock.Now(), replaced + wait);
    if (values.is_unreadable) traces.push_back({Trace::Kind::kValues, clears});
    Concerned in_paths = Concerned::None();
    for (const std::string& path : values.partitions) in_paths.Add(query.InPath(path));
    traces.push_back({Trace::Kind::kValues, clears, in_paths});
    Concerned in_holds = Concerned::None();
    for (const std::string& where : values.hold_predicates) in_holds.Add(query.InPredicate(where));
    traces.push_back({Trace::Kind::kPredicate, clears, in_holds});
  }
}

// The journals hold paths, and with them the names of partitions' folders.
void TraceJournals(const State& state, const TraceQuery& query, std::vector<Trace>& traces) {
  const Journal expiring = Journal::OfExpiring(state);
  const Journal imported = Journal::OfImported(state);
  Concerned concerned{.may_be_any = expiring.is_damaged()};
  for (const std::string& path : expiring.paths()) concerned.Add(query.subjects->InPath(path));
  for (const std::string& path : FindGonePartitionPaths(state, imported.paths()))
    concerned.Add(query.subjects->InPath(path));
  traces.push_back({Trace::Kind::kValues, state.clock.Now(), concerned});
  if (imported.is_damaged()) {
    traces.push_back({.reason = "_lakesweep/imported.json is damaged, so the imported files that "
                                "the table let go are not known",
                      .remedy = "Delete those files by hand, and then that one."});
  }
}

}  // namespace

std::vector<Trace> ReadTraces(const State& state, ReachableFiles& reach, const TraceQuery& query) {
  const Metadata& table = *state.table;
  const Instant now = state.clock.Now();
  const Duration retention = table.FileRetention();
  const Retention kept = Retention::Decide(table, now - retention, now);

  // A manifest is deleted when the last snapshot that lists it expires. The next pass replaces the
  // current snapshot.
  constexpr Instant kNever = Instant::max();
  std::map<std::string, std::pair<ManifestFile, Instant>> manifests;
  std::vector<Trace> traces;
  const auto add = [&](Instant clears, const Concerned& concerned = {}) {
    traces.push_back(
        {Trace::Kind::kValues, clears == kNever ? std::nullopt : std::optional(clears), concerned});
  };
  std::map<int64_t, Instant> snapshots_clear;
  std::vector<int64_t> pinned;
  std::vector<int64_t> others;
  for (const auto& [id, snapshot] : table.snapshots) {
    Instant clears = &snapshot == table.current() ? now + retention : kNever;
    if (kept.retained.contains(id)) clears = kept.retained.at(id) + retention;
    if (kept.expired.contains(id)) clears = now;
    snapshots_clear[id] = clears;
    (clears == kNever ? pinned : others).push_back(id);
  }
  for (const auto& ids : {pinned, others})
    reach.ReadLists(state, table, ids, ReachableFiles::IfUnreadable::kFail);
  for (const auto& [id, clears] : snapshots_clear) {
    for (const ManifestFile* file : reach.ListOf(id)) {
      if (!table.specs.contains(file->spec_id))
        throw Damaged("ICEBERG_INVALID_METADATA", "The partition spec of {} is missing.",
                      file->path);
      Instant& latest = manifests.try_emplace(file->path, *file, clears).first->second.second;
      latest = std::max(latest, clears);
    }
  }

  std::unordered_set<std::string> live;
  const std::set<std::string> live_partitions = ReadLivePartitions(state);
  for (const ManifestPtr& manifest : state.Read(state.ListManifests(table.current()))) {
    const PartitionSpec& spec = table.specs.at(manifest->file().spec_id);
    const bool has_dropped_source = HasDroppedSource(table, spec);
    Concerned concerned = Concerned::None();
    for (const Entry& entry : manifest->entries()) {
      if (entry.status == EntryStatus::kDeleted) continue;
      live.insert(entry.path);
      if (has_dropped_source)
        concerned.Add(InDroppedFields(table, query, spec, manifest->FieldsOf(entry)));
    }
    if (!concerned.is_none()) {
      traces.push_back(
          {.concerned = concerned,
           .reason = "live files are still partitioned by a dropped column",
           .remedy = "Rewrite them under the current spec, as Spark's rewrite_data_files does."});
    }
  }

  std::map<std::string, std::pair<Instant, Concerned>> former;
  std::vector<ManifestFile> files;
  files.reserve(manifests.size());
  for (const auto& [path, manifest] : manifests) files.push_back(manifest.first);
  for (const ManifestPtr& manifest : state.Read(files)) {
    const PartitionSpec& spec = table.specs.at(manifest->file().spec_id);
    for (const Entry& entry : manifest->entries()) {
      if (live.contains(entry.path)) continue;
      const Fields fields = manifest->FieldsOf(entry);
      // The bounds of position deletes are paths and positions.
      const bool has_values = (entry.content != Content::kPositionDeletes && HasBounds(fields)) ||
                              (!spec.empty() && !live_partitions.contains(entry.partition_key));
      if (!has_values) continue;
      auto& [clears, concerned] =
          former.try_emplace(entry.path, Instant(), Concerned::None()).first->second;
      clears = std::max(clears, manifests.at(manifest->file().path).second);
      concerned.Add(InColumns(query, spec, fields));
      concerned.Add(InDroppedFields(table, query, spec, fields));
    }
  }
  for (const auto& [clears, concerned] : former | std::views::values) add(clears, concerned);

  for (const Json& file : table.json["partition-statistics"]) {
    const int64_t id = file.at("snapshot-id");
    const bool is_current = table.current() != nullptr && table.current()->id == id;
    const PartitionStatistics kind = JudgePartitionStatistics(state, file.at("statistics-path"));
    if (kind == PartitionStatistics::kUnreadable && is_current) {
      traces.push_back(
          {.reason = "the partition statistics cannot be read, and may list emptied partitions",
           .remedy = "Remove them from the table with the engine that wrote them."});
    } else if (kind != PartitionStatistics::kOfLivePartitions) {
      add(is_current || !snapshots_clear.contains(id) ? now : snapshots_clear[id]);
    }
  }
  TraceEarlierMetadata(state, query, traces);
  TraceJournals(state, query, traces);
  return traces;
}

}  // namespace lakesweep::iceberg
