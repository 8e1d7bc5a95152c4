#pragma once

#include <map>
#include <span>
#include <vector>

#include "iceberg/metadata/manifest.h"

namespace lakesweep::iceberg {

// Reads a manifest list, and refuses one that has fewer files than the snapshot summary says. A
// list truncated between two Avro blocks looks complete, and its lost files would look like
// orphans.
std::vector<ManifestFile> ReadCheckedManifestList(ObjectStore& store, const Metadata& table,
                                                  const Snapshot& snapshot);

// Computes a snapshot summary's `total-` entries from the manifests' counts, which must be set.
std::map<std::string, int64_t> TotalsOf(std::span<const ManifestFile> manifests);

}  // namespace lakesweep::iceberg
