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

// Moves to the newest version, asks `draft` what to commit on top of it, and tries to. After a
// lost race it asks again, so `draft` is where conflicts are judged; it may decline. Row ids and
// the in-commit timestamp are assigned afresh each time.
void Commit(DeltaLog& log, const std::function<std::optional<Draft>()>& draft,
            IfRulesChange if_rules_change = IfRulesChange::kFail);

}  // namespace lakesweep::delta
