#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "storage/object_store.h"

// The POSIX file handling under LocalStore.
namespace lakesweep::local {

// An Error for the current `errno`.
Error SystemError(std::string_view action, const std::string& path);

std::unique_ptr<ObjectReader> OpenFile(const std::string& path);
// Creates missing folders too, durably.
std::unique_ptr<ObjectWriter> CreateFile(const std::string& path);
// Makes the folder's entries durable.
void SyncFolder(const std::string& path);

}  // namespace lakesweep::local
