#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "app/table_pass.h"

namespace lakesweep {

// How one table stands to a retention file, and what came of applying it.
struct TablePlan {
  // `failed`, `uncovered`, `differs`, `applied` or `unchanged`.
  std::string_view status() const;
  bool is_pending() const { return !edits.empty() && !is_applied; }

  std::string table;
  Location address;
  bool is_covered = false;
  // As in retention::Difference.
  std::vector<std::string> edits;
  std::vector<std::string> remarks;
  bool is_applied = false;
  // Why it could not be read or changed. It names the table.
  std::optional<Error> error;
  // A dry run under the file's rules and holds, if one was asked for.
  std::optional<TablePass> first_pass;
};

// A row for each. The first pass has its columns only if `with_passes`.
std::shared_ptr<arrow::Table> ToResult(std::span<const TablePlan> plans, bool with_passes);
// The first failure, as a partial success unless all failed.
std::optional<Error> CombineFailures(std::span<const TablePlan> plans);

}  // namespace lakesweep
