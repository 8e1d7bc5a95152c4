#pragma once

#include <optional>
#include <string_view>

#include "base/json.h"
#include "storage/object_store.h"

// The JSON files that lakesweep keeps in a table's `_lakesweep` folder. Each states its format's
// version, and one from a later release is refused.
namespace lakesweep {

Location OwnFile(const Location& root, std::string_view name);
// Calls `read` if the file exists. Content that does not fit `read` is reported as damaged.
void ReadOwnFile(ObjectStore& store, const Location& file,
                 const std::function<void(const Json&)>& read);
void WriteOwnFile(ObjectStore& store, const Location& file, Json content);

// As WriteOwnFile, but tolerates a remote store's denial, for a file that only saves time. Some
// buckets accept only the table format's files.
void WriteOwnFileIfAllowed(ObjectStore& store, const Location& file, Json content);

}  // namespace lakesweep
