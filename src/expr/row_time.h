#pragma once

#include <string>

#include "expr/expr.h"

namespace lakesweep::expr {

// An expression that gives each row a time, for comparing with a cutoff. A value that it fails on
// gives NULL, and ends nothing.
class RowTime {
 public:
  RowTime() = default;
  // `time` gives a date or timestamp, and was bound to `schema`. `zone` is that of the values that
  // have none, and of the calendar.
  RowTime(Expr time, const Schema& schema, const std::string& zone);

  // kTimestamp is an instant. kDate and kTimestampNtz are readings of the zone's clocks.
  Type type() const { return type_; }
  Expr Value() const;
  // `limit` is in the terms of the type.
  Expr IsBefore(int64_t limit) const;
  // Nothing if no value can fail. `how` is not kValueOrNull.
  std::optional<Expr> Fails(TryResult how) const;

 private:
  Expr time_;
  Type type_ = Type::kTimestamp;
};

}  // namespace lakesweep::expr
