#pragma once

#include <vector>

#include "storage/object_store.h"

namespace lakesweep {

// The folders at or below `root` that look like tables, sorted. It enters no table, link or hidden
// folder.
std::vector<Location> FindTableFolders(ObjectStore& store, const Location& root);

}  // namespace lakesweep
