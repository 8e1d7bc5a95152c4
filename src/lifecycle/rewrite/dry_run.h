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
  // `assumed` take the place of the table's properties as far as rules and holds go.
  explicit DryRun(std::optional<Properties> assumed = std::nullopt)
      : properties_(std::move(assumed)) {}

  const std::optional<Properties>& properties() const { return properties_; }

  // `files` are those that the group was made from. An input that an earlier step would have
  // rewritten gets the estimated size of that output.
  void Commit(const Table& table, RowChange::Kind kind, std::span<const LiveFile> files,
              RewriteGroup& group);
  // Turns some of the table's files into what would be left of them by now.
  void UpdateLive(std::vector<LiveFile>& files) const;
  // Turns the table's files that have deletes into those that would have deletes by now.
  void UpdateWithDeletes(std::vector<LiveFile>& files) const;

  // A commit that changes no data file.
  void CommitMetadata() { has_commits_ = true; }

  bool has_commits() const { return has_commits_; }
  // The files that would have left the table.
  int64_t removed_files() const { return removed_files_; }
  // Those of them that a vacuum may take once the retention is over.
  int64_t released_files() const { return released_files_; }
  int64_t released_bytes() const { return released_bytes_; }

 private:
  // What is left of a changed file: its old bytes, with a vector of all the rows that are gone.
  struct Remainder {
    LiveFile file;
    // Set if those rows would not be stored any more.
    std::optional<int64_t> rewritten_size;
  };

  std::optional<Properties> properties_;
  // By handle. Nothing if none of the file's rows is left.
  std::map<std::string, std::optional<Remainder>> changed_;
  bool has_commits_ = false;
  int64_t removed_files_ = 0;
  int64_t released_files_ = 0;
  int64_t released_bytes_ = 0;
};

}  // namespace lakesweep
