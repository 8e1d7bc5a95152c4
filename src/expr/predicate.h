#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "datafile/bounds.h"
#include "datafile/position_set.h"
#include "expr/expr.h"
#include "expr/key_log.h"

namespace lakesweep {

class DataFile;

// For how many rows a predicate is TRUE. kSome also stands for "cannot tell".
enum class Match : uint8_t { kNone, kSome, kAll };

// Gives the bounds of a column, or of a field that the path leads to through structs.
using BoundsSource = std::function<Bounds(std::span<const Field* const> path)>;

// A condition on a table's rows. It selects those for which it is TRUE; NULL selects nothing.
struct Predicate {
  // `condition` was bound to `schema`.
  static Predicate Over(const Schema& schema, expr::Expr condition);
  static Predicate Always();
  // The inverse of Over.
  expr::Expr BoundTo(const Schema& schema) const;

  bool is_always() const { return condition.is_literal() && condition.value.is_true(); }

  // What bounds prove about some rows.
  Match JudgeBy(const BoundsSource& bounds_of) const;

  // The live rows that it selects. Only what statistics and bloom filters leave open is read.
  // `keys`, if given, learns their keys.
  PositionSet SelectLive(const DataFile& file, expr::KeyLog* keys = nullptr) const;
  // The same among all stored rows, deleted ones too. As a second witness it ignores bloom filters.
  PositionSet SelectStored(const DataFile& file, expr::KeyLog* keys = nullptr) const;

  // The top-level columns that it reads.
  Schema columns;
  expr::Expr condition;
};

// A value that is computed from each of a table's rows.
struct Projection {
  // `value` was bound to `schema`.
  static Projection Over(const Schema& schema, expr::Expr value);

  // In the order of the rows.
  void Visit(const DataFile& file, const PositionSet& rows,
             const std::function<void(expr::Datum)>& visit) const;

  Schema columns;
  expr::Expr value;
};

}  // namespace lakesweep
