#pragma once

#include <string>
#include <vector>

#include "lifecycle/context.h"

namespace lakesweep {

// "30 days after created_at". Nothing if the table has none. It is not checked.
std::optional<std::string> DescribePolicy(const Properties& properties);

// What keeps a pass from removing the table's expired rows, as far as its metadata tells.
std::vector<std::string> FindBlockers(const Table& table, const Context& context);

}  // namespace lakesweep
