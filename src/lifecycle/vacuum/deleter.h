#pragma once

#include <span>
#include <string>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/step_report.h"
#include "lifecycle/vacuum/file_judge.h"

// The only code that asks a store to delete. Each function handles one kind of deletable object,
// touches nothing outside the folder that it is given, and counts only deletions that the store
// confirms. A folder is deleted only if empty, and an object with a tag (ETag) only if that tag
// still matches.
namespace lakesweep {

struct [[nodiscard]] DeleteFailures {
  void Add(const DeleteFailures& more);
  // Throws if any deletion failed.
  void RequireNone() const;
  // Warns instead, for harmless objects that a later run will delete. `what` describes them.
  void Warn(Reporter& reporter, std::string_view what) const;

  int64_t count = 0;
  std::string first_cause;
};

DeleteFailures DeleteGarbage(const Context& context, const Location& folder,
                             std::span<const Garbage> garbage, StepReport& report);
// Removes the folders that the deletion of `garbage` left empty: their names can be row values.
void PruneFolders(const Context& context, const Location& root, std::span<const Garbage> garbage);

// Deletes the files from TransactionLog::ListExpiredMetadata. Throws at the first failure.
void DeleteExpiredLog(const Context& context, const Table& table, const DeleteStages& stages,
                      StepReport& report);

// Deletes files that we wrote and that no commit references. A failure only warns, and leaves an
// orphan for a later vacuum.
void DiscardOutput(const Context& context, std::span<const WrittenFile> files);
// Deletes lakesweep's own records and probe files, which hold no rows.
DeleteFailures DeleteOwnFiles(const Context& context, const Location& folder,
                              std::span<const ObjectInfo> files);
// Deletes a stream's source files. Each must have the tag with which it was loaded.
[[nodiscard]] std::vector<DeleteOutcome> DeleteSourceFiles(const Context& context,
                                                           const Location& source,
                                                           std::span<const ObjectInfo> files);

}  // namespace lakesweep
