#pragma once

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "base/time.h"
#include "expr/predicate.h"

namespace lakesweep {

// Row values that a table's metadata still holds after the rows have left.

struct TraceQuery {
  // Selects the rows whose traces to find. Null selects none in particular.
  const Predicate* predicate = nullptr;
  // Also finds the traces of any other rows that a commit has deleted.
  bool all_deletions = true;
};

// Whether a predicate's text mentions any of `columns`. The text is not parsed, so false positives
// are possible.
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
  // When a pass can remove the trace. nullopt if no pass will.
  std::optional<Instant> clears;
  // Only for a file that no pass removes.
  std::string_view reason;
  std::string_view remedy;
};

}  // namespace lakesweep
