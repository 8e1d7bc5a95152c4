#pragma once

#include <algorithm>
#include <optional>
#include <set>

#include "base/text.h"
#include "base/time.h"
#include "expr/predicate.h"

namespace lakesweep {

// Row values that a table's metadata still holds after the rows have left.

// The erasure requests, by number, that a piece of metadata tells of.
struct Concerned {
  static Concerned None() { return {.may_be_any = false}; }

  bool is_none() const { return !may_be_any && requests.empty(); }
  void Add(const Concerned& more) {
    may_be_any = may_be_any || more.may_be_any;
    requests.insert_range(more.requests);
  }

  bool may_be_any = true;
  std::set<int32_t> requests;
};

// Finds the requests whose very values stand in metadata. This base class cannot tell.
class SubjectFinder {
 public:
  virtual ~SubjectFinder() = default;
  // As one of a file's bounds or partition values. Lying between two bounds does not count.
  virtual Concerned InBounds(const BoundsSource& /*bounds_of*/) const { return {}; }
  // As a bound or partition value of a column that the table no longer has. `path` has its stored
  // names, if they are known.
  virtual Concerned InDropped(std::span<const std::string> /*path*/,
                              std::string_view /*value*/) const {
    return Concerned::None();
  }
  // As a literal of a predicate in any engine's spelling.
  virtual Concerned InPredicate(std::string_view /*text*/) const { return {}; }
  // In a `column=value` part of a path.
  virtual Concerned InPath(std::string_view /*path*/) const { return {}; }
};
inline const SubjectFinder kAnySubject;

// Whether a predicate's text mentions any of `columns`. The text is not parsed, so false positives
// are possible.
inline bool NamesAny(std::string_view text, const Schema& columns) {
  return std::ranges::any_of(columns, [lower = Lower(text)](const Field& column) {
    return lower.contains(Lower(column.name));
  });
}

struct TraceQuery {
  // Whether a text may hold sought values, as far as the columns that it names tell.
  bool Covers(std::string_view text) const {
    return all_deletions || subjects != &kAnySubject ||
           (predicate != nullptr && NamesAny(text, predicate->columns));
  }
  Concerned InPredicate(std::string_view text) const {
    return Covers(text) ? subjects->InPredicate(text) : Concerned::None();
  }
  Concerned InPath(std::string_view path) const {
    return Covers(path) ? subjects->InPath(path) : Concerned::None();
  }

  // Selects the rows whose traces to find. Null selects none in particular.
  const Predicate* predicate = nullptr;
  // Also finds the traces of any other rows that a commit has deleted.
  bool all_deletions = true;
  const SubjectFinder* subjects = &kAnySubject;
};

struct Trace {
  enum class Kind : uint8_t {
    kValues,     // The statistics or partition values of one file that is no longer live.
    kPredicate,  // The literals of one statement or dropped hold.
  };

  Kind kind = Kind::kValues;
  // When a pass can remove the trace. nullopt if no pass will.
  std::optional<Instant> clears;
  // A trace that concerns none does not count.
  Concerned concerned;
  // Only for a file that no pass removes.
  std::string_view reason;
  std::string_view remedy;
};

}  // namespace lakesweep
