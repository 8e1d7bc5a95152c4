#pragma once

#include <functional>
#include <set>
#include <span>

#include "iceberg/commit/table_operations.h"
#include "iceberg/metadata/manifest.h"
#include "table/publish.h"

namespace lakesweep::iceberg {

using ManifestPtr = std::shared_ptr<const Manifest>;

// An open table: its newest known metadata, what has been read of it, and the outside world.
class State {
 public:
  State(ObjectStore& outside, const Clock& time, std::shared_ptr<TableOperations> pointer,
        MetadataPtr metadata)
      : store(outside), clock(time), operations(std::move(pointer)), table(std::move(metadata)) {}

  // The newest metadata, which this state does not move to.
  MetadataPtr LoadNewest() const;
  void Refresh() { table = LoadNewest(); }
  // Moves to the newest metadata, asks `draft` what to commit on top of it, and tries to. After a
  // lost race it asks again, so `draft` is where conflicts are judged; it may decline.
  void Commit(const std::function<std::optional<Updates>()>& draft,
              IfRulesChange if_rules_change = IfRulesChange::kFail);

  // Changes whenever the schema, spec, format version or properties do.
  int64_t rules_version() const;

  // None for a null snapshot.
  std::vector<ManifestFile> ListManifests(const Snapshot* snapshot) const;
  std::vector<ManifestPtr> Read(std::span<const ManifestFile> files) const;
  bool HasRead(const ManifestFile& file) const {
    return manifests_.contains({file.path, file.first_row_id});
  }

  ObjectStore& store;
  const Clock& clock;
  std::shared_ptr<TableOperations> operations;
  MetadataPtr table;
  // Pairs of a data file and a delete file that was found to delete none of its rows. Neither file
  // ever changes, so that stays true.
  std::set<std::pair<std::string, std::string>> harmless_deletes;

 private:
  mutable std::pair<std::string, std::vector<ManifestFile>> last_list_;
  mutable std::map<std::pair<std::string, std::optional<int64_t>>, ManifestPtr> manifests_;
};

// As TableOperations::Load, but it tries again if a cleanup takes the file meanwhile.
MetadataPtr LoadPatiently(TableOperations& operations, const MetadataPtr& known);

// How many small files to read at once.
int ReadersFor(const State& state);

}  // namespace lakesweep::iceberg
