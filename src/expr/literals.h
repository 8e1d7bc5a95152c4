#pragma once

#include "expr/cursor.h"
#include "expr/parser.h"

namespace lakesweep::expr {

// A number, string, TRUE, FALSE, NULL, `DATE '…'`, `X'…'` or interval, with Spark's type for it.
// Nothing, with the cursor unmoved, if something else comes next.
std::optional<Syntax> AcceptLiteral(Cursor& in);

// The length of `day`, `HOURS` and the like, in months or else in microseconds.
struct TimeUnit {
  static std::optional<TimeUnit> Find(std::string_view name);

  int64_t months = 0;
  int64_t micros = 0;
};

}  // namespace lakesweep::expr
