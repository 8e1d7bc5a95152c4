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
  kLatestAnywhere,  // So that a row expires only once it has expired in every zone.
};

struct FileQuery {
  // Leaves out the files that the table's metadata shows to have no matching row.
  const Predicate* predicate = nullptr;
  bool only_with_deletes = false;
  ZonelessTime zoneless = ZonelessTime::kUtc;
  // They may be rewritten, so FileScanTask::time_bounds is wanted.
  bool for_rewrite = false;
  // LiveFile::placement is wanted, with the lowest value of the field that this path leads to.
  bool for_compaction = false;
  std::vector<const Field*> order_by;
};

// What a compaction must know of a file.
struct Placement {
  // Equal for the files of one partition.
  std::string partition;
  // Another engine has sorted or clustered it.
  bool is_clustered = false;
  std::optional<Value> lowest;
  // Rises as files are added.
  int64_t arrival = 0;
};

struct LiveFile {
  // Identifies this file together with its current deletes. Opaque outside the table format.
  std::string handle;
  FileScanTask scan;
  int64_t size = 0;
  // Counts deleted rows too.
  std::optional<int64_t> stored_rows;
  Match match = Match::kAll;
  std::shared_ptr<const Placement> placement;

  // The rows that its deletion vector deletes. Delete files are not counted, since they must be
  // read first.
  int64_t hidden_rows() const { return scan.deletes ? scan.deletes->cardinality : 0; }
};

// Some live files of one partition, and the files that replace them. A group is committed whole or,
// after a conflict, not at all.
struct RewriteGroup {
  struct Input {
    bool leaves_table() const { return !vector && !is_unchanged; }

    std::string handle;
    int64_t size = 0;
    int64_t stored_rows = 0;
    // The stored rows that were already deleted before this change.
    int64_t hidden_rows = 0;
    // The rows that this change removes: live ones for a DELETE, hidden ones for a PURGE.
    int64_t rows = 0;
    // If set, the file stays, and these are all its deleted rows, old and new.
    std::optional<PositionSet> vector;
    // The file stays as it is, since its delete files turned out to delete none of its rows.
    bool is_unchanged = false;
    // The file has held values that no live file will have, so it stays while the hold lasts.
    bool is_held = false;
    // `rows`, by the first part of the edit that selects each.
    std::vector<int64_t> rows_by_part;
    // Only in a preview, for a file that is rewritten: the rows that its output lacks.
    std::optional<PositionSet> omitted;
    // Of `rows`, if the edit asks for them.
    expr::KeyRuns keys;
  };

  std::vector<Input> inputs;
  // The remaining rows of the inputs that leave the table.
  std::vector<WrittenFile> outputs;
  // The deleted rows, for the change feed.
  std::vector<WrittenFile> change_files;
  // By handle: the files that a compaction could not read, and has left out.
  std::map<std::string, Error> bad_inputs;
};

struct RowChange {
  enum class Kind : uint8_t { kDelete, kUpdate, kPurge, kCompact };

  Kind kind = Kind::kDelete;
  // TableInfo::definition_version when this was planned.
  int64_t definition_version = 0;
  // For the history. It must hold no row values.
  std::string description;
  std::vector<RewriteGroup> groups;
  // Files that planning read. No group is committed unless all of them are still live.
  std::vector<std::string> read_handles;
};

inline bool KeepsRows(RowChange::Kind kind) {
  return kind == RowChange::Kind::kPurge || kind == RowChange::Kind::kCompact;
}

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

// The rows that one commit added or removed. A compaction counts as no change.
struct TableChange {
  int64_t version = 0;
  bool removes_rows = false;
  std::vector<LiveFile> added;
};

}  // namespace lakesweep
