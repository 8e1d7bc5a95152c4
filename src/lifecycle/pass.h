#pragma once

#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/step_report.h"

namespace lakesweep {

enum class PassMode : uint8_t { kExecute, kDryRun };

// DELETE, PURGE, VACUUM and log cleanup, each as far as it is due. The first failure ends the
// pass, and is in the last report.
std::vector<StepReport> RunPass(Table& table, PassMode mode, const Context& context);

}  // namespace lakesweep
