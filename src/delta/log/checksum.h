#pragma once

#include "delta/log/snapshot.h"

namespace lakesweep::delta {

// PROTOCOL.md, "Version Checksum File". Throws if the checksum file of `state`'s version
// contradicts it. That file is optional, so a missing or unreadable one is ignored. `metadata` is
// the state's metaData action.
void RequireMatchingChecksum(ObjectStore& store, const Snapshot& state, const Json& metadata);

}  // namespace lakesweep::delta
