#pragma once

#include <vector>

#include "lifecycle/erasure/subjects.h"
#include "lifecycle/pass.h"

namespace lakesweep {

// What erasing did to one table, or in a dry run would do.
struct Erasure {
  struct Share {
    int64_t rows = 0;
    int64_t held_rows = 0;
    // Some of the erased rows were in a file that must stay for a hold.
    bool is_in_held_file = false;
  };

  std::vector<StepReport> steps;
  ByRequest<Share> shares;
  // When a vacuum may take the erased rows' bytes. Nothing unless all steps succeeded.
  std::optional<Instant> gone_by;
  // A tag, branch or clone keeps one of their files beyond that. A dry run cannot tell.
  bool is_pinned = false;
};

// Deletes the requests' rows, but for held ones, and purges. `assumed` is as for RunPass.
Erasure Erase(Table& table, RequestList& requests, PassMode mode, const Context& context,
              std::optional<Properties> assumed = std::nullopt);

}  // namespace lakesweep
