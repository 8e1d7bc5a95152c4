#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "storage/object_store.h"

// The POSIX file handling under LocalStore.
namespace lakesweep::local {

// An Error for the current `errno`.
Error SystemError(std::string_view action, const std::string& path);

std::string TagOf(const struct stat& status);

std::unique_ptr<ObjectReader> OpenFile(const std::string& path);
// Creates missing folders too, durably.
std::unique_ptr<ObjectWriter> CreateFile(const std::string& path);
// Hard-links `from` as `to`, unless `to` exists. Creates missing folders, and is durable.
PutOutcome LinkFile(const std::string& from, const std::string& to);
// Makes the folder's entries durable.
void SyncFolder(const std::string& path);

}  // namespace lakesweep::local
