#pragma once

#include <functional>
#include <span>

#include "iceberg/metadata/manifest.h"

namespace lakesweep::iceberg {

// Returns a snapshot's manifests, or null if its list cannot be read. Thread-safe.
using ListReader = std::function<const std::vector<const ManifestFile*>*(int64_t snapshot)>;

// Calls `read` for enough of `snapshots` that their lists name every manifest of them all.
//
// Each append repeats its parent's list, so reading every list of a stream's table would take
// quadratic time. Of a run of appends only the ends are read, if the last list still has each
// manifest that the run added. Otherwise the run is halved.
void ReadCoveringLists(const Metadata& table, std::span<const int64_t> snapshots, int threads,
                       const ListReader& read);

}  // namespace lakesweep::iceberg
