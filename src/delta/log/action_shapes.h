#pragma once

#include <string_view>

#include "base/json.h"

namespace lakesweep::delta {

// Validates an action other than a file action. Throws if a member that lakesweep reads has the
// wrong type, except that a purely descriptive member is dropped instead.
void CheckAction(std::string_view name, Json& action);

}  // namespace lakesweep::delta
