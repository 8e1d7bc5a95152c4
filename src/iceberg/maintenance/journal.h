#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "iceberg/metadata/state.h"

namespace lakesweep::iceberg {

// A list of file paths that lakesweep stores beside a table, to remember files that no snapshot
// references any more.
class Journal {
 public:
  // The files that a vacuum is about to delete. If the vacuum were killed, they would otherwise
  // look like another writer's uncommitted files.
  static Journal OfExpiring(const State& state) { return {state, "expiring.json"}; }
  // The imported files that have left the table, for `verify` to look into.
  static Journal OfImported(const State& state) { return {state, "imported.json"}; }

  const std::set<std::string>& paths() const { return paths_; }
  // A damaged journal reads as empty.
  bool is_damaged() const { return is_damaged_; }
  const Location& file() const { return file_; }

  void Write(const std::set<std::string>& paths) const;

 private:
  Journal(const State& state, std::string_view name);

  const State& state_;
  Location file_;
  std::set<std::string> paths_;
  bool is_damaged_ = false;
};

// Returns the `paths` that contain a partition value and whose files no longer exist.
std::set<std::string> FindGonePartitionPaths(const State& state,
                                             const std::set<std::string>& paths);

}  // namespace lakesweep::iceberg
