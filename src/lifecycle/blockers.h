#pragma once

#include <string>
#include <vector>

#include "lifecycle/context.h"

namespace lakesweep {

// What keeps a pass from removing the table's expired rows, as far as its metadata tells.
std::vector<std::string> FindBlockers(const Table& table, const Context& context);

}  // namespace lakesweep
