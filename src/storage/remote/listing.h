#pragma once

#include "storage/remote/retrying_client.h"

namespace lakesweep::remote {

// ObjectStore::List on flat keys. Its requests grow with the objects, not with the folders.
void ListFolder(RetryingClient& client, const std::string& key, const ListOptions& options,
                const std::function<void(ObjectInfo)>& report);

}  // namespace lakesweep::remote
