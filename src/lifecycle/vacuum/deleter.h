#pragma once

#include <span>
#include <string>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/step_report.h"
#include "lifecycle/vacuum/file_judge.h"

// The only code that asks a store to delete. Each function takes one kind of object that may go,
// reaches nothing outside the folder that it is given, and counts only what the store confirms. A
// folder goes only if it is empty, and an object that has a tag only while it still has it.
namespace lakesweep {

struct [[nodiscard]] DeleteFailures {
  void Add(const DeleteFailures& more);
  // Throws if there are any.
  void RequireNone() const;
  // For objects that are harmless, and that a later run takes. `what` names them.
  void Warn(Reporter& reporter, std::string_view what) const;

  int64_t count = 0;
  std::string first_cause;
};

DeleteFailures DeleteGarbage(const Context& context, const Location& folder,
                             std::span<const Garbage> garbage, StepReport& report);
// Removes the folders that the deletion of `garbage` left empty: their names can be row values.
void PruneFolders(const Context& context, const Location& root, std::span<const Garbage> garbage);

// What the table's TransactionLog has listed. It throws at the first failure.
void DeleteExpiredLog(const Context& context, const Table& table, const DeleteStages& stages,
                      StepReport& report);

// Files that we wrote and that no commit names. One that stays is an orphan for a later vacuum,
// and draws a warning.
void DiscardOutput(const Context& context, std::span<const WrittenFile> files);
// Our own records and probes, which hold no rows.
DeleteFailures DeleteOwnFiles(const Context& context, const Location& folder,
                              std::span<const ObjectInfo> files);
// A stream's source files. Each must have the tag with which it was loaded.
[[nodiscard]] std::vector<DeleteOutcome> DeleteSourceFiles(const Context& context,
                                                           const Location& source,
                                                           std::span<const ObjectInfo> files);

}  // namespace lakesweep
