#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "expr/expr.h"

// Which keys the rows have that `a IN (…) OR b IN (…) OR …` selects. A key is given by its place in
// its set, so that no row value need travel.
namespace lakesweep::expr {

// Runs of rows that have the same keys.
struct KeyRuns {
  // Adds a row. It has a place for each set, which is -1 where it has none of the keys.
  void Add(std::span<const int32_t> row);
  void Append(const KeyRuns& more);

  // Those of one run after another.
  std::vector<int32_t> places;
  std::vector<int64_t> lengths;
};

// The selected rows of one file.
class KeyLog {
 public:
  // `condition` is a kOr of kInSet nodes. `first` is the position of the batch's first row.
  void Note(const Expr& condition, const arrow::RecordBatch& batch, std::span<const int64_t> rows,
            int64_t first);
  // `rows` are some of those that were noted.
  KeyRuns Among(const PositionSet& rows) const;

 private:
  std::vector<int64_t> positions_;
  std::vector<int32_t> places_;
};

}  // namespace lakesweep::expr
