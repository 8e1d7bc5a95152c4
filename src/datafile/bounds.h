#pragma once

#include <cstdint>
#include <optional>

#include <arrow/type_fwd.h>

#include "datafile/schema.h"
#include "datafile/value.h"

namespace lakesweep {

// What is known of one column over some rows. The default knows nothing.
struct Bounds {
  // Inclusive, and possibly loose.
  std::optional<Value> min;
  std::optional<Value> max;
  bool may_have_nulls = true;
  bool may_have_values = true;
  // Every row has the value `min`, as for a partition column. Statistics never prove that.
  bool is_exact = false;

  static Bounds OfConstant(const std::optional<Value>& value);
};

// Sanity-checks bounds that another writer recorded. Drops a date or time column's min and max if
// either is outside 1980 to 2200, which suggests the wrong unit. The year 9999, customary for
// "never", is accepted.
Bounds IfPlausible(const Field& column, Bounds bounds);

}  // namespace lakesweep
