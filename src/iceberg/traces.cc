#include "iceberg/traces.h"

#include <ranges>
#include <unordered_set>

#include "base/text.h"
#include "iceberg/bounds.h"
#include "iceberg/retention.h"
#include "table/holds.h"

namespace lakesweep::iceberg {
namespace {

bool HasBounds(const Fields& file) {
  return std::ranges::any_of(std::array{id::kLowerBounds, id::kUpperBounds}, [&](int metric) {
    return file.contains(metric) && !file.at(metric).items().empty();
  });
}

bool MayMatch(const Predicate& predicate, const PartitionSpec& spec, const Fields& file) {
  return predicate.JudgeBy([&](const Field& column) { return BoundsInFile(column, spec, file); }) !=
         Match::kNone;
}

// The predicates of dropped holds on these columns, which earlier metadata files still have.
std::set<std::string> ReadDroppedHolds(const State& state, const Schema& columns) {
  std::set<std::string> dropped;
  for (const Json& earlier : state.table->json["metadata-log"]) {
    const std::string file = earlier.at("metadata-file");
    if (!state.store.Stat(ToLocation(file))) continue;
    const MetadataPtr metadata = Metadata::Read(state.store, file);
    for (const std::string& where :
         DroppedPredicates(metadata->properties, state.table->properties)) {
      if (NamesAny(where, columns)) dropped.insert(where);
    }
  }
  return dropped;
}

}  // namespace

std::vector<Trace> ReadTraces(const State& state, const TraceQuery& query) {
  const Metadata& table = *state.table;
  const Instant now = state.clock.Now();
  const Duration retention = table.FileRetention();
  const Retention kept = Retention::Decide(table, now - retention, now);

  // Each manifest goes with the last snapshot that has it. The next pass replaces the current one.
  constexpr Instant kNever = Instant::max();
  std::map<std::string, std::pair<ManifestFile, Instant>> manifests;
  std::unordered_set<std::string> names;
  for (const auto& [id, snapshot] : table.snapshots) {
    Instant clears = &snapshot == table.current() ? now + retention : kNever;
    if (kept.retained.contains(id)) clears = kept.retained.at(id) + retention;
    if (kept.expired.contains(id)) clears = now;
    if (snapshot.manifest_list) names.emplace(ToLocation(*snapshot.manifest_list).name());
    for (const ManifestFile& file : state.ListManifests(&snapshot)) {
      names.emplace(ToLocation(file.path).name());
      Instant& latest = manifests.try_emplace(file.path, file, clears).first->second.second;
      latest = std::max(latest, clears);
    }
  }

  std::unordered_set<std::string> live;
  std::unordered_set<std::string> live_partitions;
  for (const ManifestPtr& manifest : state.Read(state.ListManifests(table.current()))) {
    for (const Entry& entry : manifest->entries()) {
      if (entry.status == EntryStatus::kDeleted) continue;
      live.insert(entry.path);
      live_partitions.insert(entry.partition_key);
    }
  }

  std::map<std::string, Instant> former;
  const auto files =
      manifests | std::views::values | std::views::keys | std::ranges::to<std::vector>();
  for (const ManifestPtr& manifest : state.Read(files)) {
    const PartitionSpec& spec = table.specs.at(manifest->file().spec_id);
    for (const Entry& entry : manifest->entries()) {
      if (live.contains(entry.path)) continue;
      const Fields fields = manifest->FieldsOf(entry);
      // The bounds of position deletes are paths and positions.
      const bool has_values = (entry.content != Content::kPositionDeletes && HasBounds(fields)) ||
                              (!spec.empty() && !live_partitions.contains(entry.partition_key));
      if (!has_values || !(query.all_deletions || (query.predicate != nullptr &&
                                                   MayMatch(*query.predicate, spec, fields))))
        continue;
      former[entry.path] = std::max(former[entry.path], manifests.at(manifest->file().path).second);
    }
  }

  std::vector<Trace> traces;
  for (const Instant clears : former | std::views::values)
    traces.push_back(
        {Trace::Kind::kValues, clears == kNever ? std::nullopt : std::optional(clears)});
  if (query.predicate != nullptr && !query.all_deletions)
    traces.resize(traces.size() + ReadDroppedHolds(state, query.predicate->columns).size(),
                  {Trace::Kind::kPredicate});
  // A manifest that no snapshot has is an orphan, and may describe anything.

  for (const ObjectInfo& file : state.store.ListFolder(ToLocation(table.MetadataFolder()))) {
    if (!file.key.ends_with(".avro") || file.key.starts_with("snap-") || names.contains(file.key))
      continue;
    traces.push_back({Trace::Kind::kValues,
                      std::max(now, file.modified + std::max(retention, query.orphan_min_age))});
  }
  return traces;
}

}  // namespace lakesweep::iceberg
