#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/properties.h"
#include "datafile/file_scan_task.h"
#include "storage/object_store.h"
#include "table/conventions.h"

namespace lakesweep::iceberg {

inline constexpr const char* kMain = "main";
inline constexpr int kFirstPartitionField = 1000;
inline constexpr std::string_view kFileRetention = kIcebergFileRetention;

struct PartitionField {
  int source_id = 0;
  int id = 0;
  std::string name;
  std::string transform;
  // The type of its values, unless its transform or its source column is unknown.
  std::optional<Field> result;
  // The source column's type has changed, as when REPLACE TABLE keeps a column's id. Older
  // manifests may then have values of any type.
  bool was_retyped = false;
};
using PartitionSpec = std::vector<PartitionField>;
using PartitionSpecs = std::map<int, PartitionSpec>;

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent;
  Instant time;
  std::optional<int> schema_id;
  // The oldest tables have no manifest list, and fill `manifests` instead.
  std::optional<std::string> manifest_list;
  std::vector<std::string> manifests;
  Properties summary;
  // The table's partition specs, which are needed to read the manifests.
  std::shared_ptr<const PartitionSpecs> specs;
};

// A branch or tag.
struct Ref {
  int64_t snapshot = 0;
  bool is_branch = true;
  std::optional<int64_t> min_snapshots;
  std::optional<Duration> max_snapshot_age;
  std::optional<Duration> max_age;
};

// One metadata file, whichever format version it has.
struct Metadata {
  // Refuses what it does not understand.
  static std::shared_ptr<const Metadata> Parse(Json json, const std::string& file);
  static std::shared_ptr<const Metadata> Read(ObjectStore& store, const std::string& file);

  // The current snapshot, or null if the table has none.
  const Snapshot* current() const;
  // How to read data files with one of its schemas.
  std::shared_ptr<const FileLayout> LayoutOf(int schema) const;
  // The newest definition of a field, which may have been dropped, as from PathToField.
  std::vector<const Field*> FindFieldEver(int id) const;
  // Where new files go, spelled as the table spells it.
  std::string DataFolder() const;
  std::string MetadataFolder() const;
  Duration FileRetention() const;

  // As from NormalizeMetadata. What we do not know is written back as it came.
  Json json;
  std::string file;
  int format_version = 0;
  std::string uuid;
  std::string location;
  Properties properties;
  int schema_id = 0;
  std::map<int, Json> schema_json;
  std::map<int, Schema> schemas;
  int spec_id = 0;
  PartitionSpecs specs;
  std::map<int64_t, Snapshot> snapshots;
  std::map<std::string, Ref> refs;
  // When each snapshot became current, oldest first.
  std::vector<std::pair<Instant, int64_t>> snapshot_log;
};

using MetadataPtr = std::shared_ptr<const Metadata>;

// Paths in Iceberg's metadata are literal, never percent-encoded.
Location ToLocation(const std::string& path);
void WriteNewFile(ObjectStore& store, const std::string& path, std::string_view bytes);
// Converts an age in milliseconds, capping huge values so that sums with it cannot overflow.
Duration AgeOfMillis(int64_t millis);

}  // namespace lakesweep::iceberg
