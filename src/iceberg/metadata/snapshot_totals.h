#pragma once

#include <map>
#include <span>
#include <vector>

#include "iceberg/metadata/manifest.h"

namespace lakesweep::iceberg {

// A manifest list that is cut between two blocks looks whole, and the files that it has lost look
// like garbage. This refuses a list that has fewer files than its snapshot's summary says.
std::vector<ManifestFile> ReadCheckedManifestList(ObjectStore& store, const Metadata& table,
                                                  const Snapshot& snapshot);

// A summary's `total-` entries that the manifests' counts tell. They must have counts.
std::map<std::string, int64_t> TotalsOf(std::span<const ManifestFile> manifests);

}  // namespace lakesweep::iceberg
