#pragma once

#include <string_view>

#include "base/json.h"

namespace lakesweep::delta {

// For an action that is not about a file: throws unless what lakesweep reads of it has the right
// type. A member that only describes the table or the commit is dropped instead.
void CheckAction(std::string_view name, Json& action);

}  // namespace lakesweep::delta
