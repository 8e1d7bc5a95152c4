#pragma once

#include "delta/log/snapshot.h"

namespace lakesweep::delta {

// PROTOCOL.md, "Version Checksum File". Refuses a state that the checksum file of its version
// contradicts. That file is optional, so a missing or unreadable one says nothing.
// `metadata` is the state's metaData action.
void RequireMatchingChecksum(ObjectStore& store, const Snapshot& state, const Json& metadata);

}  // namespace lakesweep::delta
