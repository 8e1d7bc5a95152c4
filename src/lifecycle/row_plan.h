#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/step_report.h"

// DELETE and PURGE: plan, run a task for each file, commit.
namespace lakesweep {

struct RowPlan {
  RowChange::Kind kind = RowChange::Kind::kDelete;
  int64_t rules_version = 0;
  // For the table's history, so free of row values.
  std::string description;
  // Null for a purge.
  std::shared_ptr<const Predicate> predicate;
  // The files that may change.
  std::vector<LiveFile> files;
  // The rows under the table's holds, and for a delete, the handles of the files that may have
  // some.
  std::shared_ptr<const Predicate> held;
  std::unordered_set<std::string> may_have_held_rows;
};

// Held rows are left out.
RowPlan PlanDelete(const Table& table, const Context& context, Predicate predicate,
                   std::string description, ZonelessTime zoneless);

enum class PurgeScope : uint8_t {
  kHiddenRows,
  kDroppedColumnsToo,  // Reads every file's footer.
};
RowPlan PlanPurge(const Table& table, const Context& context, PurgeScope scope);

// Carries out a plan in bounded commits. After a concurrent commit has invalidated part of it,
// `plan` is called again on the newer table.
void EditRows(Table& table, const Context& context, const std::function<RowPlan()>& plan,
              StepReport& report);

// For each of `files`, the rows that `plan` would take. Writes nothing.
std::vector<FileResult> CountRows(const Table& table, const Context& context, const RowPlan& plan,
                                  std::span<const LiveFile> files);

}  // namespace lakesweep
