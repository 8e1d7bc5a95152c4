#pragma once

#include <string>
#include <vector>

#include "lifecycle/rewrite/rewrite_plan.h"
#include "lifecycle/rules/rule.h"

namespace lakesweep {

// The keys of the live rows that a rule with BY KEY has expired. Its tests are over the table's
// schema.
struct ExpiredKeys {
  // `held` may be null. A file that cannot be read is added to `bad_files`.
  static ExpiredKeys Read(const Table& table, const Context& context, const Rule& rule, Instant now,
                          const Predicate* held, BadFiles& bad_files);

  bool empty() const { return handles.empty(); }

  // The expired rows that have a key. They must outlast the other rows of that key.
  expr::Expr marks_key;
  // Any row that has one of the keys.
  expr::Expr has_key;
  // The expired rows whose key a held row has. They stay, so that it goes when the hold ends.
  expr::Expr waits_for_hold;
  // The files that the keys were read from.
  std::vector<std::string> handles;
};

// The rows that the rule has expired by `now`, with those that share their keys.
expr::Expr AllExpiredAt(const Table& table, const Context& context, const Rule& rule, Instant now,
                        BadFiles& bad_files);

// Unlike NOT, it is TRUE for NULL.
expr::Expr IsNotTrue(expr::Expr test);

}  // namespace lakesweep
