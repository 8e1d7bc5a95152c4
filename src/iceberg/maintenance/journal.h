#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "iceberg/metadata/state.h"

namespace lakesweep::iceberg {

// A list of paths that lakesweep keeps beside a table, for when no snapshot names them any more.
class Journal {
 public:
  // The files that a vacuum is about to delete. After a kill they would pass for another writer's
  // work in progress.
  static Journal OfExpiring(const State& state) { return {state, "expiring.json"}; }
  // The imported files that have left the table, for `verify` to look into.
  static Journal OfImported(const State& state) { return {state, "imported.json"}; }

  const std::set<std::string>& paths() const { return paths_; }
  // It then counts as empty.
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

// Those of `paths` that spell out a partition value, and are no longer stored.
std::set<std::string> FindGonePartitionPaths(const State& state,
                                             const std::set<std::string>& paths);

}  // namespace lakesweep::iceberg
