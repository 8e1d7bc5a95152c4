#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datafile/file_scan_task.h"
#include "datafile/position_set.h"
#include "expr/predicate.h"

// Choosing a table's data files, and changing them.
namespace lakesweep {

// How to read a TIMESTAMP partition value whose zone neither it nor the table states.
enum class ZonelessTime : uint8_t {
  kUtc,
  kLatestAnywhere,  // So that it expires only once it has in every zone.
};

struct FileQuery {
  // Leaves out the files that the table's metadata shows to have no matching row.
  const Predicate* predicate = nullptr;
  bool only_with_deletes = false;
  ZonelessTime zoneless = ZonelessTime::kUtc;
};

struct LiveFile {
  // Names this file with exactly these deletes. It means something only to the format.
  std::string handle;
  FileScanTask scan;
  int64_t size = 0;
  // Counts deleted rows too.
  std::optional<int64_t> stored_rows;
  Match match = Match::kAll;

  // By its deletion vector. What its delete files hide is known only after reading them.
  int64_t hidden_rows() const { return scan.deletes ? scan.deletes->cardinality : 0; }
};

// Some live files of one partition, and the files that take their place. In a conflict it stands
// or falls whole.
struct RewriteGroup {
  struct Input {
    bool leaves_table() const { return !vector && !is_unchanged; }

    std::string handle;
    int64_t size = 0;
    int64_t stored_rows = 0;
    // Those that were deleted before.
    int64_t hidden_rows = 0;
    // Those that this takes out: live ones for a DELETE, hidden ones for a PURGE.
    int64_t rows = 0;
    // If set, the file stays, and these are all its deleted rows, old and new.
    std::optional<PositionSet> vector;
    // It stays as it is, since its delete files turned out to delete none of its rows.
    bool is_unchanged = false;
    // Its bytes cannot go while the hold lasts.
    bool stores_held_rows = false;
  };

  std::vector<Input> inputs;
  // The remaining rows of the inputs that leave the table.
  std::vector<WrittenFile> outputs;
  // The deleted rows, for the change feed.
  std::vector<WrittenFile> change_files;
};

struct RowChange {
  enum class Kind : uint8_t { kDelete, kPurge };

  Kind kind = Kind::kDelete;
  // TableInfo::rules_version when this was planned.
  int64_t rules_version = 0;
  // For the history. It must hold no row values.
  std::string description;
  std::vector<RewriteGroup> groups;
};

struct NewFile {
  WrittenFile file;
  Constants partition;
};

// How far a stream has got, kept in the same commit as its rows.
struct StreamMark {
  std::string stream;
  int64_t version = 0;
  // The commit lands only while the table has this version for the stream.
  std::optional<int64_t> expected;
};

// What one commit did to the rows. Rearranging them does nothing.
struct TableChange {
  int64_t version = 0;
  bool removes_rows = false;
  std::vector<LiveFile> added;
};

}  // namespace lakesweep
