#pragma once

#include "iceberg/metadata/state.h"
#include "table/capabilities.h"
#include "table/files.h"

// The commits that change a table's files.
namespace lakesweep::iceberg {

// Table::Commit.
std::vector<bool> CommitRowChange(State& state, const RowChange& change);
// See SnapshotMaintenance.
bool NeedsManifestRewrite(const State& state, SmallManifests small);
bool CommitManifestRewrite(State& state, SmallManifests small);
void CommitAppend(State& state, const std::vector<NewFile>& files);

}  // namespace lakesweep::iceberg
