#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datafile/file_scan_task.h"
#include "expr/predicate.h"
#include "lifecycle/tasks/former_columns.h"
#include "lifecycle/tasks/held_rows.h"
#include "storage/object_store.h"

namespace lakesweep {

// What one rule or erasure request is after. All but `rows` may be null.
struct Sought {
  std::shared_ptr<const Predicate> rows;
  std::shared_ptr<const Predicate> overdue;
  std::shared_ptr<const Projection> time;
  // The rows whose time does not parse.
  std::shared_ptr<const Predicate> unparsed;
};

// Looks into one stored file, live or not, and changes nothing.
struct InspectTask {
  std::shared_ptr<const FileLayout> layout;
  FileScanTask file;
  std::vector<Sought> sought;
  // It may be null.
  std::shared_ptr<const Predicate> held;
  // The table's. A stray file's recipe may lack their values.
  std::vector<std::string> partition_columns;
  // The current version does not name it as a data file, so it may be anything.
  bool is_non_live = false;
  // The tallies tell their rows' keys. There is then one Sought, which suits a KeyLog.
  bool tells_keys = false;
  FormerColumnSearch former_columns;
  bool digests_held_rows = false;
};

// Some of the sought rows.
struct Tally {
  struct Part {
    int64_t rows = 0;
    int64_t overdue = 0;
    std::optional<int64_t> oldest;
  };

  void Add(const Tally& other);

  int64_t rows = 0;
  int64_t overdue = 0;
  // For each Sought, or none. A row counts for each that selects it.
  std::vector<Part> parts;
  expr::KeyRuns keys;
};

struct InspectResult {
  Tally live;
  Tally live_held;
  Tally hidden;
  // For each Sought: the live rows whose time does not parse.
  std::vector<int64_t> unparsed;
  int64_t stored_rows = 0;
  int64_t hidden_rows = 0;
  // It must stay while a hold lasts. Inspect says so of any non-live file with a held row.
  bool is_held = false;
  std::vector<RowDigest> held_rows;
  bool has_dropped_fields = false;
  expr::KeyRuns in_dropped;
  // The class of the error that kept it from being read. All but `in_dropped` is then void.
  std::string problem;
};

// Throws only what is worth retrying.
InspectResult Inspect(const InspectTask& task, ObjectStore& store);

}  // namespace lakesweep
