#pragma once

#include <string>

#include "storage/object_store.h"

namespace lakesweep {

// A commit by creating a file. Returns whether `file` now holds `bytes`, which must be unlike any
// other writer's. Throws COMMIT_STATE_UNKNOWN if it cannot tell.
bool PublishOnce(ObjectStore& store, const Location& file, const std::string& bytes);

// Refuses a folder that holds other files: a new table's first VACUUM would delete them.
void RequireUnusedFolder(ObjectStore& store, const Location& folder);

}  // namespace lakesweep
