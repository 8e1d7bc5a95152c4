#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datafile/file_scan_task.h"
#include "expr/predicate.h"
#include "storage/object_store.h"

namespace lakesweep {

// Looks into one stored file, live or not, and changes nothing.
struct InspectTask {
  std::shared_ptr<const FileLayout> layout;
  FileScanTask file;
  // Either may be null.
  std::shared_ptr<const Predicate> sought;
  std::shared_ptr<const Predicate> held;
  // Set if `sought` is a policy's: the value of its column below which a row is overdue.
  std::optional<int64_t> overdue_below;
  // The table's. A stray file's recipe may lack their values.
  std::vector<std::string> partition_columns;
  // The current version does not name it as a data file, so it may be anything.
  bool is_non_live = false;
};

// Some of the sought rows.
struct Tally {
  int64_t rows = 0;
  int64_t overdue = 0;
  // In the terms of the policy's column.
  std::optional<int64_t> oldest;

  void Add(const Tally& other);
};

struct InspectResult {
  Tally live;
  Tally live_held;
  Tally hidden;
  int64_t stored_rows = 0;
  int64_t hidden_rows = 0;
  bool has_held_rows = false;
  bool has_dropped_fields = false;
  // The class of the error that kept it from being read. All else is then void.
  std::string problem;
};

// Throws only what is worth retrying.
InspectResult Inspect(const InspectTask& task, ObjectStore& store);

}  // namespace lakesweep
