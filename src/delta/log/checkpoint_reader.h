#pragma once

#include <functional>
#include <span>
#include <vector>

#include "delta/log/actions.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

// Passes on a checkpoint's actions a batch at a time, those of its sidecars included.
void ReadCheckpoint(ObjectStore& store, const Location& root, std::span<const ObjectInfo> parts,
                    const std::function<void(Actions)>& visit);

// The sidecars that one checkpoint file refers to.
std::vector<Location> ReadSidecarNames(ObjectStore& store, const Location& root,
                                       const ObjectInfo& checkpoint);

}  // namespace lakesweep::delta
