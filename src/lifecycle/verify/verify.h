#pragma once

#include <set>

#include "lifecycle/context.h"
#include "lifecycle/verify/receipt.h"

namespace lakesweep {

struct VerifyRequest {
  // An erasure request, which takes the policy's place.
  std::shared_ptr<const Predicate> where;
  // Set if `where` is the rows of these many requests. Findings then tell whom they concern.
  const Subjects* subjects = nullptr;
  // Also opens the live files that the table's statistics rule out.
  bool every_file = false;
  // Given the streams' checkpoints that lie in the table's folder, checks those and any others.
  std::function<std::vector<Finding>(std::set<Location>)> check_streams;
};

// Looks in storage for what should be gone, and changes nothing. It fills in `receipt` as it goes,
// and throws if it cannot go on.
void Verify(Table& table, const VerifyRequest& request, const Context& context, Receipt& receipt);

}  // namespace lakesweep
