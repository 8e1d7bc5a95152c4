#pragma once

#include <vector>

#include "delta/log/delta_log.h"
#include "table/files.h"

// The commits that change a table's data files.
namespace lakesweep::delta {

// A group stands if the table's rules are as planned, and each input is still live with the same
// vector. That covers every conflict: to delete from a file, a writer must remove or re-add it.
// Rows appended meanwhile are left for the next pass.
std::vector<bool> CommitRowChange(DeltaLog& log, const RowChange& change);

void CommitAppend(DeltaLog& log, const std::vector<NewFile>& files);
// Streaming::AppendBatch.
bool CommitBatch(DeltaLog& log, const std::vector<NewFile>& files, const StreamMark& mark);

}  // namespace lakesweep::delta
