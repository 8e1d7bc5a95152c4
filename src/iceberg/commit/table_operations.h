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
  // Where we write the metadata ourselves, its log forgets the files replaced by then.
  std::optional<Instant> forget_files_until;
};

// The pointer to one table's current metadata. Only it knows which file that is.
class TableOperations {
 public:
  virtual ~TableOperations() = default;

  // Null if there is no such table. `known` spares reading the same file again.
  virtual MetadataPtr Load(const MetadataPtr& known) = 0;
  // Null if the table is no longer `base`; nothing has then changed. It throws COMMIT_STATE_UNKNOWN
  // if it cannot tell.
  virtual MetadataPtr Commit(const MetadataPtr& base, const Updates& updates, Instant now) = 0;
  // `draft` is whole metadata, with a null location if the catalog is to choose it.
  virtual MetadataPtr Create(Json draft) = 0;

  // When made for a namespace instead: the tables at any depth below it, each with its whole
  // namespace.
  virtual std::vector<std::vector<std::string>> ListTables() { return {}; }
  // Throws unless this is a safe way to change the table, or at least its definition.
  virtual void RequireWritable(const Metadata& /*table*/, bool /*definition_only*/) const {}
  // Files that the pointer itself needs, beside the current metadata.
  virtual std::vector<std::string> ReadPinnedFiles(const Metadata& /*table*/) const { return {}; }
  // Whether a commit fails if another writer has changed the table's properties meanwhile.
  virtual bool notices_properties() const { return true; }
  // The least time that a replaced metadata file must stay. Nothing if its log is not ours to trim.
  virtual std::optional<Duration> metadata_min_age() const { return Duration(0); }
};

// For catalogs that write the metadata themselves.
Json ApplyUpdates(const Metadata& base, const Updates& updates, Instant now);
// The number that starts a metadata file's name.
std::optional<int64_t> MetadataNumber(std::string_view path);

}  // namespace lakesweep::iceberg
