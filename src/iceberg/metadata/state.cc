#include "iceberg/metadata/state.h"

#include "base/error.h"
#include "base/parallel.h"
#include "iceberg/metadata/snapshot_totals.h"

namespace lakesweep::iceberg {

int ReadersFor(const State& state) {
  return state.store.traits(ToLocation(state.table->location)).concurrency;
}

MetadataPtr LoadPatiently(TableOperations& operations, const MetadataPtr& known) {
  // A cleanup may delete the metadata file after we read its name and before we read its content.
  return RetryIfMissing([&] { return operations.Load(known); }, [] {});
}

MetadataPtr State::LoadNewest() const {
  MetadataPtr newest = LoadPatiently(*operations, table);
  if (newest && newest->uuid == table->uuid && newest->location == table->location) return newest;
  throw Failed("ICEBERG_TABLE_REPLACED", "The table was dropped, moved or replaced meanwhile.");
}

void State::Commit(const std::function<std::optional<Updates>()>& draft,
                   IfDefinitionChanges if_definition_changes) {
  const int64_t planned_definition = definition_version();
  constexpr int kMaxAttempts = 200;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Refresh();
    if (if_definition_changes == IfDefinitionChanges::kFail &&
        definition_version() != planned_definition) {
      throw Retryable("ICEBERG_METADATA_CHANGED",
                      "Another writer changed the table's schema, partitioning or properties "
                      "meanwhile. Try again.");
    }
    std::optional<Updates> updates;
    try {
      updates = draft();
    } catch (const Error& error) {
      // Another writer may have replaced and vacuumed the files that `draft` was reading.
      if (error.kind() != ErrorKind::kNotFound || LoadNewest()->file == table->file) throw;
      continue;
    }
    if (!updates) return;
    if (MetadataPtr committed = operations->Commit(table, *updates, clock.Now())) {
      table = std::move(committed);
      return;
    }
  }
  throw Retryable("ICEBERG_COMMIT_RETRIES_EXCEEDED",
                  "Other writers committed first {} times in a row. Try again.", kMaxAttempts);
}

int64_t State::definition_version() const {
  const Json rules = {table->format_version, table->schema_id, table->spec_id, table->properties};
  return static_cast<int64_t>(std::hash<std::string>()(DumpJson(rules)) >> 1);
}

std::vector<ManifestFile> State::ListManifests(const Snapshot* snapshot) const {
  if (snapshot == nullptr) return {};
  const std::string name = snapshot->manifest_list.value_or(std::to_string(snapshot->id));
  if (last_list_.first != name)
    last_list_ = {name, ReadCheckedManifestList(store, *table, *snapshot)};
  for (const ManifestFile& file : last_list_.second) {
    if (!table->specs.contains(file.spec_id))
      throw Damaged("ICEBERG_INVALID_METADATA", "The partition spec of {} is missing.", file.path);
  }
  return last_list_.second;
}

ManifestPtr State::ReadWithoutKeeping(const ManifestFile& file) const {
  const auto known = manifests_.find({file.path, file.first_row_id});
  return known != manifests_.end() ? known->second : std::make_shared<Manifest>(store, file);
}

std::vector<ManifestPtr> State::Read(std::span<const ManifestFile> files) const {
  std::vector<ManifestPtr> read(files.size());
  ParallelFor(files.size(), ReadersFor(*this),
              [&](size_t i) { read[i] = ReadWithoutKeeping(files[i]); });
  for (size_t i = 0; i < files.size(); ++i)
    manifests_[{files[i].path, files[i].first_row_id}] = read[i];
  return read;
}

}  // namespace lakesweep::iceberg
