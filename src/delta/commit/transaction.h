#pragma once

#include <functional>
#include <optional>
#include <string>

#include "delta/log/delta_log.h"
#include "table/publish.h"

namespace lakesweep::delta {

// A commit that has no version yet.
struct Draft {
  std::string operation;
  Properties parameters;
  std::map<std::string, int64_t> metrics;
  Actions actions;
  bool blind_append = false;
};

// Refreshes `log`, calls `draft` and tries to commit the result as the next version. If another
// writer wins that version it starts over, so `draft` must check for conflicts; it returns nullopt
// to commit nothing. Row ids and the in-commit timestamp are assigned afresh on each attempt.
void Commit(DeltaLog& log, const std::function<std::optional<Draft>()>& draft,
            IfDefinitionChanges if_definition_changes = IfDefinitionChanges::kFail);

}  // namespace lakesweep::delta
