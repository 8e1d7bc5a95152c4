#pragma once

#include <vector>

#include "storage/object_store.h"

namespace lakesweep {

// Returns the folders at or below `root` that look like tables, sorted. Does not descend into
// tables, symbolic links or hidden folders.
std::vector<Location> FindTableFolders(ObjectStore& store, const Location& root);

}  // namespace lakesweep
