#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datafile/file_scan_task.h"
#include "expr/predicate.h"

namespace lakesweep::delta {

// A JSON scalar as text, so that no digit of a large decimal is lost on the way.
struct StatToken {
  std::string text;
  bool quoted = false;
};

// A column that has statistics.
struct IndexedColumn {
  // Physical names.
  std::vector<std::string> path;
  const Field* field = nullptr;
};

// An add action's `stats`.
struct FileStats {
  struct Column {
    std::optional<StatToken> min;
    std::optional<StatToken> max;
    std::optional<StatToken> nulls;
  };

  // `numRecords`, which includes the rows that a deletion vector deletes.
  std::optional<int64_t> rows;
  std::optional<bool> tight_bounds;
  std::map<std::vector<std::string>, Column> columns;

  // Statistics are optional, so malformed ones count as none. If `only` is set, just those
  // top-level columns are parsed, which is faster.
  static FileStats Parse(std::string_view json,
                         std::optional<std::span<const Field>> only = std::nullopt);
  static FileStats Of(const WrittenFile& file, std::span<const IndexedColumn> indexed);
  std::string ToJson() const;

  // Takes in one value; `path` starts with its section, such as `minValues`.
  void Record(std::span<const std::string> path, StatToken token);
  // For a top-level column, allowing for the ways in which writers round and cut bounds.
  Bounds BoundsOf(std::span<const Field* const> path) const;
  // What stands written, whether or not it is a true bound.
  Bounds StatedBoundsOf(std::span<const Field* const> path) const;
  // Adjusts the statistics for a file whose deletion vector had `hidden_rows` rows and now grows.
  void Widen(int64_t stored_rows, int64_t hidden_rows);
};

}  // namespace lakesweep::delta
