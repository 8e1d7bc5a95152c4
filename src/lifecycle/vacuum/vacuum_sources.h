#pragma once

#include <functional>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/vacuum/vacuum_plan.h"

// Where a vacuum learns what is stored. Keys are below the table's root.
namespace lakesweep {

// Lists the top-level folders in parallel. Hidden folders are reported but not entered.
void ListTable(const Location& root, const HiddenNames& hidden, const Context& context,
               bool with_versions, const std::function<void(ObjectInfo)>& report);

// The rows that lie below `root`, each path once with its newest time.
std::vector<ObjectInfo> ReadInventory(const std::vector<InventoryRow>& rows, const Location& root,
                                      const Context& context);

}  // namespace lakesweep
