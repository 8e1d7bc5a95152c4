#pragma once

#include <memory>
#include <vector>

#include "lifecycle/rewrite/rewrite_plan.h"
#include "lifecycle/rules/rule.h"

namespace lakesweep {

// What `verify` looks for: the rows of an erasure request, or else those of the table's rules.
struct Search {
  // `request` may be null.
  static Search Of(const Table& table, const Context& context,
                   std::shared_ptr<const Predicate> request);

  // None for a request. Otherwise the task has a Sought for each.
  std::vector<Rule> rules;
  // It has all but its file.
  InspectTask task;
  // The rows that any Sought selects, and those that must be read. Null if there is none.
  std::shared_ptr<const Predicate> any;
  std::shared_ptr<const Predicate> any_or_unparsed;
};

}  // namespace lakesweep
