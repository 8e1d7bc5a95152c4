#pragma once

#include <functional>
#include <set>
#include <span>

#include "iceberg/commit/table_operations.h"
#include "iceberg/metadata/manifest.h"
#include "table/publish.h"

namespace lakesweep::iceberg {

using ManifestPtr = std::shared_ptr<const Manifest>;

// An open Iceberg table: its newest known metadata, cached manifests, and the store, clock and
// catalog to use.
class State {
 public:
  State(ObjectStore& outside, const Clock& time, std::shared_ptr<TableOperations> pointer,
        MetadataPtr metadata)
      : store(outside), clock(time), operations(std::move(pointer)), table(std::move(metadata)) {}

  // Loads the newest metadata without changing `table`.
  MetadataPtr LoadNewest() const;
  void Refresh() { table = LoadNewest(); }
  // Refreshes `table`, calls `draft` and tries to commit its updates. If another writer commits
  // first it starts over, so `draft` must check for conflicts; it returns nullopt to commit
  // nothing.
  void Commit(const std::function<std::optional<Updates>()>& draft,
              IfDefinitionChanges if_definition_changes = IfDefinitionChanges::kFail);

  // Changes whenever the schema, spec, format version or properties do.
  int64_t definition_version() const;

  // Returns no manifests for a null snapshot.
  std::vector<ManifestFile> ListManifests(const Snapshot* snapshot) const;
  std::vector<ManifestPtr> Read(std::span<const ManifestFile> files) const;
  // Thread-safe, while no Read is under way.
  ManifestPtr ReadWithoutKeeping(const ManifestFile& file) const;
  bool HasRead(const ManifestFile& file) const {
    return manifests_.contains({file.path, file.first_row_id});
  }

  ObjectStore& store;
  const Clock& clock;
  std::shared_ptr<TableOperations> operations;
  MetadataPtr table;
  // By data file: the sequence number up to which delete files were found to delete none of its
  // rows. Later ones have higher numbers, unless they only restate earlier ones.
  std::map<std::string, int64_t> harmless_deletes;
  // The lists of delete files that the last scans used, by a hash of them and of the schema.
  mutable std::map<uint64_t, std::shared_ptr<const DeleteFiles>> delete_lists;

 private:
  mutable std::pair<std::string, std::vector<ManifestFile>> last_list_;
  mutable std::map<std::pair<std::string, std::optional<int64_t>>, ManifestPtr> manifests_;
};

// As TableOperations::Load, but retries if a cleanup deletes the metadata file meanwhile.
MetadataPtr LoadPatiently(TableOperations& operations, const MetadataPtr& known);

// How many small files to read at once.
int ReadersFor(const State& state);

}  // namespace lakesweep::iceberg
