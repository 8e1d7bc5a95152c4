#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "iceberg/metadata/metadata.h"

namespace lakesweep::iceberg {

// Which snapshots and refs a vacuum expires, and why it keeps the others.
struct Retention {
  // Time travel must reach back to `cutoff`.
  static Retention Decide(const Metadata& table, Instant cutoff, Instant now);

  // Each with the time at which it was replaced.
  std::map<int64_t, Instant> expired;
  std::vector<std::string> expired_refs;
  // Snapshots kept only for time travel, in the same form.
  std::map<int64_t, Instant> retained;
  // Snapshots kept for another reason, such as a tag, by that reason. The current snapshot is in
  // none of these collections.
  std::map<std::string, std::set<int64_t>> pinned;
};

}  // namespace lakesweep::iceberg
