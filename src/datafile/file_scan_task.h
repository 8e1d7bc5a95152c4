#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "datafile/schema.h"
#include "datafile/value.h"
#include "storage/location.h"

// Plain values that say how to read and rewrite a data file, with no table at hand.
namespace lakesweep {

// Field ids that Iceberg reserves. Delta uses the first two as well.
namespace reserved_id {
inline constexpr int kRowId = INT32_MAX - 107, kRowVersion = INT32_MAX - 108;
inline constexpr int kDeletedPath = INT32_MAX - 101, kDeletedPosition = INT32_MAX - 102;
}  // namespace reserved_id

// Values by column name; nullopt means NULL.
using Constants = std::map<std::string, std::optional<Value>>;

// An entry of an Iceberg name mapping: the id for a stored field that has one of these names.
struct NamedId {
  std::vector<std::string> names;
  std::optional<int> id;
  std::vector<NamedId> children;
};

// The schema and the read and write settings shared by all data files of a table version.
struct FileLayout {
  Schema schema;
  // Fields that have an id are found by it, not by their stored name.
  bool match_by_id = false;
  // A stored field that the schema lacks was dropped, so a rewrite leaves it out.
  bool can_drop_columns = false;
  // New files must store their partition values as columns.
  bool store_constants = false;
  // Whether new files may use these. If not, Splice cannot rewrite a file that does.
  bool allow_int96 = true;
  bool allow_shredded_variants = true;
  // The parts of lists and maps must have field ids in files, even if `schema` has none for them.
  bool stores_nested_ids = false;
  // Where rewrites record each row's identity, if the table tracks rows.
  std::optional<Field> row_id;
  std::optional<Field> row_version;
  // A file without ids gets them from `name_mapping`, or is refused.
  bool requires_ids = false;
  std::vector<NamedId> name_mapping;
  // Initial defaults by field id, read in place of NULL where a file lacks the field. A struct's
  // value only means that its members take their own defaults. nullopt is a default that Value
  // cannot represent.
  std::map<int, std::optional<Value>> defaults;
  // The highest id that the table has given out. A stored field above it was never a column.
  std::optional<int> last_field_id;
};

// A deletion vector: `length` framed bytes at `offset` of `file`, or else `bytes` unframed.
struct VectorSource {
  std::optional<Location> file;
  int64_t offset = 0;
  int64_t length = 0;
  std::string bytes;
  int64_t cardinality = 0;
};

// An Iceberg position delete file, or an equality delete file on `columns`.
struct DeleteFileSource {
  Location file;
  std::string format;
  // The equality fields. Each is a top-level column, pruned to the path to one primitive field.
  Schema columns;
  // It applies to the data files whose sequence number is at most this.
  int64_t last_sequence = 0;
  // Why the table's metadata does not tell how to apply it.
  std::optional<Error> problem;
};

// The delete files that may apply to one data file, one partition or the whole table. The data
// files share the list, so that each delete file is read once.
struct DeleteFiles {
  struct Content;

  // By rising `last_sequence`.
  std::vector<DeleteFileSource> files;
  // Filled on first use.
  mutable std::shared_ptr<Content> content;
};

struct FileScanTask {
  Location location;
  // Partition values. They override what the file stores.
  Constants constants;
  std::optional<VectorSource> deletes;
  // For rows that store none: the id of the row at position 0, and every row's version.
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> row_version;
  // Each list has at least one file that applies.
  std::vector<std::shared_ptr<const DeleteFiles>> delete_files;
  // Only with those: its sequence number, and its path as position deletes spell it.
  int64_t sequence = 0;
  std::string recorded_path;
  // The file format. Reading a file that is not Parquet is refused.
  std::string format = "PARQUET";
  // On a versioned bucket, an old version of the object.
  std::string object_version;
  // Why the table's metadata does not tell how to read this file. Opening it then fails.
  std::optional<Error> problem;
  // By name: the table's bounds of timestamp columns that have no NULL in this file, in
  // microseconds. Where they are stored as INT96, this can save a rewrite from reading them.
  std::map<std::string, std::pair<int64_t, int64_t>> time_bounds;
};

struct ColumnSummary {
  // Stored names, from the top-level column down through structs.
  std::vector<std::string> path;
  std::optional<Value> min;
  std::optional<Value> max;
  std::optional<int64_t> nulls;
};

// A finished data file.
struct WrittenFile {
  Location location;
  int64_t size = 0;
  int64_t rows = 0;
  std::vector<ColumnSummary> columns;
};

}  // namespace lakesweep
