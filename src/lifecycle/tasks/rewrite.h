#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "storage/object_store.h"
#include "table/files.h"

namespace lakesweep {

// What a rewrite does to the rows of its inputs. Any file that it writes also lacks the rows that
// were hidden before, and dropped columns.
struct RowEdit {
  // The live rows to delete. Null for a purge, which deletes none.
  std::shared_ptr<const Predicate> deletes;
  // They are added to each file's deletion vector, and no data file is written.
  bool by_vector = false;
};

// Carries out an edit on one group of files.
struct RewriteTask {
  std::shared_ptr<const FileLayout> layout;
  std::vector<LiveFile> inputs;
  RowEdit edit;
  // The rows that must stay. A purge leaves a file alone that stores one.
  std::shared_ptr<const Predicate> held;
  Location data_folder;
  // Set if a rewrite must also write the rows that it deletes.
  std::optional<Location> change_folder;
  // Nothing is written. The result is the same, but its files have estimated sizes and no names.
  bool is_preview = false;
};

// The result leaves out the inputs that need no change. Errors name the file.
RewriteGroup Rewrite(const RewriteTask& task, ObjectStore& store);

}  // namespace lakesweep
