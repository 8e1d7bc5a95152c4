#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "iceberg/metadata/metadata.h"

namespace lakesweep::iceberg {

// Which snapshots and refs a vacuum lets go.
struct Retention {
  // Time travel must reach back to `cutoff`.
  static Retention Decide(const Metadata& table, Instant cutoff, Instant now);

  std::set<int64_t> expired;
  std::vector<std::string> expired_refs;
  // Those kept for time travel alone, with when each was replaced.
  std::map<int64_t, Instant> retained;
  // Those kept for another reason, by that reason. The current one is in none of these.
  std::map<std::string, std::set<int64_t>> pinned;
};

}  // namespace lakesweep::iceberg
