#pragma once

#include <cstdint>
#include <vector>

#include "base/error.h"

namespace lakesweep::ingest {

// What one run of a stream did. It is filled in as the work lands.
struct StreamReport {
  int64_t batches = 0;
  int64_t rows = 0;
  int64_t files_loaded = 0;
  int64_t bytes_loaded = 0;
  int64_t files_skipped = 0;
  int64_t files_cleaned = 0;
  // One for each file that could not be loaded.
  std::vector<Error> bad_files;

  bool has_changes() const { return rows + files_loaded + files_cleaned > 0; }
};

}  // namespace lakesweep::ingest
