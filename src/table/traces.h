#pragma once

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "base/time.h"
#include "expr/predicate.h"

namespace lakesweep {

// Row values that a table's metadata still holds after the rows have left.

struct TraceQuery {
  // The rows in question. Null stands for none in particular.
  const Predicate* predicate = nullptr;
  // Also those of any other rows that a commit has deleted.
  bool all_deletions = true;
};

// Errs towards yes: a predicate's text is not parsed.
inline bool NamesAny(std::string_view text, const Schema& columns) {
  return std::ranges::any_of(columns, [lower = Lower(text)](const Field& column) {
    return lower.contains(Lower(column.name));
  });
}

struct Trace {
  enum class Kind : uint8_t {
    kValues,     // The statistics or partition values of one file that is no longer live.
    kPredicate,  // The literals of one statement or dropped hold.
  };

  Kind kind = Kind::kValues;
  // From when a pass can remove it. Nothing if none will.
  std::optional<Instant> clears;
  // Only for a file that no pass removes.
  std::string_view reason;
  std::string_view remedy;
};

}  // namespace lakesweep
