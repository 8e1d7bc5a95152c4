#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "datafile/bounds.h"
#include "datafile/position_set.h"
#include "expr/expr.h"

namespace lakesweep {

class DataFile;

// For how many rows a predicate is TRUE. kSome also stands for "cannot tell".
enum class Match : uint8_t { kNone, kSome, kAll };

// A condition on a table's rows. It selects those for which it is TRUE; NULL selects nothing.
struct Predicate {
  // `column < limit`, for a date or time column.
  static Predicate Before(const Field& column, int64_t limit);
  static Predicate Always();

  bool is_always() const { return condition.is_literal() && condition.value.is_true(); }
  // Whether some value could make it throw expr::EvaluationError.
  bool may_fail() const;

  // What bounds prove about some rows. `bounds` are those of `columns`.
  Match Judge(std::span<const Bounds> bounds) const;
  Match JudgeBy(const auto& bounds_of_column) const {
    std::vector<Bounds> bounds(columns.size());
    std::ranges::transform(columns, bounds.begin(), bounds_of_column);
    return Judge(bounds);
  }

  // The live rows that it selects. Only row groups that the footer leaves open are read.
  PositionSet SelectLive(const DataFile& file) const;
  // The same among all stored rows, deleted ones too.
  PositionSet SelectStored(const DataFile& file) const;

  // The top-level columns that it reads.
  Schema columns;
  expr::Expr condition;
};

}  // namespace lakesweep
