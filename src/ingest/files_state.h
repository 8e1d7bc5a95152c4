#pragma once

#include <memory>

#include <arrow/type_fwd.h>

#include "ingest/target.h"

namespace lakesweep::ingest {

// The rows of `cloud_files_state('checkpoint')` or `cloud_files_state(TABLE(t))`.
std::shared_ptr<arrow::Table> CloudFilesState(TokenSpan argument, const QueryContext& around);

// Where a streaming table keeps its checkpoint.
Location CheckpointOfTable(const Location& root);

}  // namespace lakesweep::ingest
