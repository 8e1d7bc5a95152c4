#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "storage/object_store.h"
#include "table/alteration.h"
#include "table/files.h"

namespace lakesweep {

// What a rewrite does to the rows of its inputs. Any file that it writes also lacks the rows that
// were hidden before, and dropped columns.
struct RowEdit {
  // What one statement or rule does.
  struct Part {
    // Among the live rows.
    std::shared_ptr<const Predicate> rows;
    // For an update: the fields that become NULL in them.
    std::vector<ColumnPath> cleared;
  };

  RowChange::Kind kind = RowChange::Kind::kDelete;
  // None for a purge or a compaction.
  std::vector<Part> parts;
  // Deleted rows are added to each file's deletion vector, and no data file is written.
  bool by_vector = false;
  // The result tells the deleted rows' keys. There is then one part, which suits a KeyLog.
  bool tells_keys = false;
};

// Carries out an edit on one group of files.
struct RewriteTask {
  std::shared_ptr<const FileLayout> layout;
  std::vector<LiveFile> inputs;
  RowEdit edit;
  // The rows that must stay. A purge leaves a file alone that would have to stay for them.
  std::shared_ptr<const Predicate> held;
  Location data_folder;
  // Set if a rewrite must also write the rows that it changes.
  std::optional<Location> change_folder;
  // Nothing is written. The result is the same, but its files have estimated sizes and no names.
  bool is_preview = false;
};

// The result leaves out the inputs that need no change. Errors name the file.
RewriteGroup Rewrite(const RewriteTask& task, ObjectStore& store);

}  // namespace lakesweep
