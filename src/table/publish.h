#pragma once

#include <string>

#include "base/error.h"
#include "storage/object_store.h"

namespace lakesweep {

// What a commit loop does when another writer has changed the table's schema, protocol or
// properties since the version that it started from.
enum class IfDefinitionChanges : uint8_t {
  kFail,
  kGoOn,  // For a commit that does not depend on them, or that judges the change itself.
};

// COMMIT_STATE_UNKNOWN. `cause` is a sentence.
Error Unconfirmed(std::string_view commit, std::string_view cause);

// Commits by creating `file` if it is absent. Returns whether `file` now holds `bytes`, which must
// differ from any other writer's. Throws COMMIT_STATE_UNKNOWN if it cannot tell.
bool PublishOnce(ObjectStore& store, const Location& file, const std::string& bytes);

// Refuses a folder that holds other files: a new table's first VACUUM would delete them.
void RequireUnusedFolder(ObjectStore& store, const Location& folder);

}  // namespace lakesweep
