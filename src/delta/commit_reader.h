#pragma once

#include <cstdint>
#include <string>

#include "delta/actions.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

inline constexpr int64_t kMaxCommitBytes = int64_t{2} << 30;

// Parses one action a line. An empty or damaged file throws: it may have named files.
Actions ParseActions(std::string lines);

// Reads a commit, or a checkpoint in JSON.
Actions ReadActions(ObjectStore& store, const Location& file);

}  // namespace lakesweep::delta
