#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"
#include "storage/object_store.h"

namespace lakesweep {

// What one step did, or in a dry run would do. It is filled in as the work lands, so it is
// also right after a failure.
struct StepReport {
  std::string step;
  int64_t rows = 0;
  // By rule: its share of `rows`, and the rows whose time does not parse.
  std::map<std::string, int64_t> rows_by_rule;
  std::map<std::string, int64_t> unparsed_by_rule;
  // Taken out of the table by a DELETE or PURGE, and out of storage by the other steps.
  int64_t files_removed = 0;
  int64_t bytes_removed = 0;
  int64_t files_added = 0;
  int64_t bytes_added = 0;
  // Files that got a new deletion vector.
  int64_t files_marked = 0;
  // Files that it changed, but whose bytes stay as long as a hold lasts.
  int64_t files_held = 0;
  // Files that it had to leave as they are, while it served the others.
  int64_t files_failed = 0;
  // When a vacuum may take the last of the bytes.
  std::optional<Instant> gone_by;
  std::string detail;
  // For a file of erasure requests: how many it has, and the worst verdict of a check.
  int64_t requests = 0;
  std::string verdict;
  bool skipped = false;
  bool rewrote_manifests = false;
  std::optional<Error> error;
  Traffic traffic;
  Instant started;
  Instant ended;
  Duration cpu_time{0};

  bool has_changes() const {
    return rows + files_removed + files_added + files_marked > 0 || rewrote_manifests;
  }
};

// Runs `work`, and notes in `report` its times, its cost and any error.
void Measure(const ObjectStore& store, const Clock& clock, StepReport& report,
             const std::function<void()>& work);

// `message` without the values in the `column=value/` parts of its paths.
std::string WithoutPartitionValues(std::string_view message);

// `error` with the table's name and what has already changed. A plain failure or refusal that
// comes after changes is a partial success.
Error InContext(const Error& error, std::string_view table, const StepReport& progress);

// "a: 3 rows, b: 1 row". Empty if there is no rule but the default one.
std::string DescribeByRule(const std::map<std::string, int64_t>& counts, std::string_view noun);

}  // namespace lakesweep
