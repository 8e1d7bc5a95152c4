#pragma once

#include "storage/remote/link.h"

namespace lakesweep::remote {

// ObjectStore::List on flat keys. Its requests grow with the objects, not with the folders.
void ListFolder(Link& link, const std::string& key, const ListOptions& options,
                const std::function<void(ObjectInfo)>& report);

}  // namespace lakesweep::remote
