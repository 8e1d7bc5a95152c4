#pragma once

#include "iceberg/metadata/state.h"
#include "table/files.h"

namespace lakesweep::iceberg {

// Prunes by manifests, partition values and bounds.
std::vector<LiveFile> SelectLiveFiles(const State& state, const Snapshot* snapshot,
                                      const FileLayout& layout, const FileQuery& query);

}  // namespace lakesweep::iceberg
