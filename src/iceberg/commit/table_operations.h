#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata/metadata.h"

namespace lakesweep::iceberg {

// A change of metadata, as the REST specification's TableUpdate objects.
struct Updates {
  Json list = Json::array();
  // If we write the metadata file ourselves, drops the `metadata-log` entries of the files that had
  // been replaced by this time.
  std::optional<Instant> forget_files_until;
};

// Loads and atomically replaces one table's current metadata. Only this class knows which metadata
// file is current.
class TableOperations {
 public:
  virtual ~TableOperations() = default;

  // Returns the current metadata, or null if there is no such table. Passing `known` avoids reading
  // the same file again.
  virtual MetadataPtr Load(const MetadataPtr& known) = 0;
  // Applies `updates` to `base` and returns the new metadata. Returns null, having changed nothing,
  // if `base` is no longer current. Throws COMMIT_STATE_UNKNOWN if the outcome is unknown.
  virtual MetadataPtr Commit(const MetadataPtr& base, const Updates& updates, Instant now) = 0;
  // `draft` is whole metadata, with a null location if the catalog is to choose it.
  virtual MetadataPtr Create(Json draft) = 0;

  // Throws unless it is safe to change the table through this catalog. With `definition_only`, only
  // a change of schema or properties need be safe.
  virtual void RequireWritable(const Metadata& /*table*/, bool /*definition_only*/) const {}
  // Files besides the current metadata file that readers need in order to find it.
  virtual std::vector<std::string> ReadPinnedFiles(const Metadata& /*table*/) const { return {}; }
  // Whether a commit fails if another writer has changed the table's properties meanwhile.
  virtual bool notices_properties() const { return true; }
  // How long a replaced metadata file must be kept. nullopt if the catalog maintains
  // `metadata-log`, so that we cannot trim it.
  virtual std::optional<Duration> metadata_min_age() const { return Duration(0); }
};

// Returns `base` with `updates` applied, for the TableOperations that write metadata files.
Json ApplyUpdates(const Metadata& base, const Updates& updates, Instant now);
// The number that starts a metadata file's name.
std::optional<int64_t> MetadataNumber(std::string_view path);

}  // namespace lakesweep::iceberg
