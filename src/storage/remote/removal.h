#pragma once

#include "storage/remote/link.h"

namespace lakesweep::remote {

// ObjectStore::Delete, in as few requests as the bucket allows.
std::vector<DeleteOutcome> DeleteObjects(Link& link, std::span<const DeleteRequest> requests);

}  // namespace lakesweep::remote
