#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "home/history.h"
#include "lifecycle/pass.h"

namespace lakesweep {

// What one pass did on one table.
struct TablePass {
  std::string table;
  // An error already names the table and what had changed.
  std::vector<StepReport> steps;
  // As far as the pass got to know them.
  std::optional<Location> address;
  std::string table_id;
  std::optional<Duration> interval;
  // What the history notes of each step, beside the step's own.
  Properties metrics;
  // Only for an Action.
  std::string definition;

  std::vector<Error> errors() const;
};

// The metric that names who asked for a step on the console.
inline constexpr const char* kRequestedBy = "requested_by";

struct PassTotals {
  PassTotals& operator+=(const TablePass& pass);

  int64_t rows_deleted = 0;
  int64_t rows_cleared = 0;
  // By how much the live files shrink, and the size of those that are written.
  int64_t bytes_deleted = 0;
  int64_t bytes_rewritten = 0;
  // Removed from storage.
  int64_t bytes_reclaimed = 0;
};

// Whether the step only reports a finding, for which trying again does nothing.
inline bool IsCheck(const StepReport& step) {
  return step.step == kDeadlineStep || step.step == kRulesStep;
}

// Stands for all steps, if the table was skipped or could not be opened.
inline constexpr std::string_view kWholePass = "PASS";

// Such as `done` or `nothing due`.
std::string_view StatusOf(const StepReport& step, PassMode mode);
// A row for each step.
std::shared_ptr<arrow::Table> ToResult(const std::vector<TablePass>& passes, PassMode mode);

// The first failure, of the kind that stands for all the passes. Nothing if none failed.
std::optional<Error> CombineFailures(const std::vector<TablePass>& passes);

// The step for the history, with Databricks' types and metric keys, but not yet its table.
Operation ToOperation(const StepReport& step, const Settings& settings);

}  // namespace lakesweep
