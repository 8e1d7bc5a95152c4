#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace lakesweep {

// Takes the commits of a dry run in the table's place, so that each step sees what the steps before
// it would have left.
class DryRun {
 public:
  // `files` are those that the group was made from.
  void Commit(const Table& table, std::span<const LiveFile> files, const RewriteGroup& group);
  // Turns the table's files that have deletes into those that would have deletes by now.
  void Update(std::vector<LiveFile>& with_deletes) const;

  // A commit that changes no data file.
  void CommitMetadata() { has_commits_ = true; }

  bool has_commits() const { return has_commits_; }
  // The files that would have left the table.
  int64_t removed_files() const { return removed_files_; }
  // Those of them that a vacuum may take once the retention is over.
  int64_t released_files() const { return released_files_; }
  int64_t released_bytes() const { return released_bytes_; }

 private:
  // By handle: the file with its new vector, or nothing if it has left the table.
  std::map<std::string, std::optional<LiveFile>> changed_;
  bool has_commits_ = false;
  int64_t removed_files_ = 0;
  int64_t released_files_ = 0;
  int64_t released_bytes_ = 0;
};

}  // namespace lakesweep
