#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lifecycle/context.h"

// What a DELETE, CLEAR, PURGE or OPTIMIZE is to do. Making a plan reads only the table's metadata.
namespace lakesweep {

// Files of one partition that one task rewrites, and that are committed together or not at all.
using FileGroup = std::vector<LiveFile>;
// Why files could not be read or replaced, by handle.
using BadFiles = std::map<std::string, Error>;

struct RewritePlan {
  // Each file becomes a group of its own.
  void AddFiles(std::vector<LiveFile> files);
  // Takes such files out, and the groups that are left empty.
  void LeaveOut(const std::function<bool(const LiveFile&)>& test);
  // Whether the table's metadata shows that all its rows go, so that no task need open it.
  bool GoesUnread(const FileGroup& group) const;

  // TableInfo::definition_version when this was planned.
  int64_t definition_version = 0;
  // For the table's history, so free of row values.
  std::string description;
  RowEdit edit;
  // The rule behind each part of the edit. None for a statement.
  std::vector<std::string> rule_names;
  // By handle: the first part that selects all of a file's rows, if that is not the first part.
  std::unordered_map<std::string, size_t> part_of_whole_file;
  // As in RowChange.
  std::vector<std::string> read_handles;
  // Nothing is committed if the edit fails on a value in any file.
  bool checks_values_first = false;
  // The files that may change.
  std::vector<FileGroup> groups;
  // The rows under the table's holds, and for a delete, the handles of the files that may have
  // some.
  std::shared_ptr<const Predicate> held;
  std::unordered_set<std::string> may_have_held_rows;
  // May be null. It is told of each group once its change has landed.
  std::function<void(const RewriteGroup&)> on_commit;
  // Those that planning could not read, and has left out of `groups`.
  BadFiles bad_files;
};

// Finds the files that `edit` may change. It does not look at holds.
RewritePlan SelectForEdit(const Table& table, const Context& context, RowEdit edit,
                          ZonelessTime zoneless);
// The same with held rows left out, for a plan that is to be carried out.
RewritePlan PlanEdit(const Table& table, const Context& context, RowEdit edit,
                     ZonelessTime zoneless);

enum class PurgeScope : uint8_t {
  kHiddenRows,
  kDroppedColumnsToo,  // Reads every file's footer.
};
RewritePlan PlanPurge(const Table& table, const Context& context, PurgeScope scope);

}  // namespace lakesweep
