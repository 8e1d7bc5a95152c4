#pragma once

#include "storage/remote/retrying_client.h"

namespace lakesweep::remote {

// ObjectStore::Delete, in as few requests as the bucket allows.
std::vector<DeleteOutcome> DeleteObjects(RetryingClient& client,
                                         std::span<const DeleteRequest> requests);

}  // namespace lakesweep::remote
