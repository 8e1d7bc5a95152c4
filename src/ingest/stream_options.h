#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ingest/read/options.h"
#include "ingest/source_listing.h"
#include "storage/location.h"

namespace lakesweep::ingest {

enum class CleanMode : uint8_t { kOff, kMove, kDelete };
std::string_view ToString(CleanMode mode);

struct CleanOptions {
  CleanMode mode = CleanMode::kOff;
  Duration retention = std::chrono::days(30);
  std::optional<Location> destination;
  bool wait_for_completion = false;
  bool when_idle = false;
};

// Auto Loader's options, and those of Spark's readers.
struct StreamOptions {
  // Names ignore case and the prefix `cloudFiles.`. An unknown one is an error.
  static StreamOptions Parse(const Properties& given, bool when_idle_by_default);

  ReadOptions read;
  CleanOptions clean;
  FileFilter filter;
  // If unset, the table's zone applies.
  std::optional<TimeZone> zone;
  // All the stream's columns, in place of inference.
  Schema schema;
  bool include_existing = true;
  bool allow_overwrites = false;
  bool ignore_corrupt = false;
  // Where the files that are skipped as bad are recorded.
  std::optional<Location> bad_records;
  int64_t max_files = 1000;
  int64_t max_bytes = INT64_MAX;
  // Changes with the options that decide whether a file can be read.
  size_t digest = 0;
};

}  // namespace lakesweep::ingest
