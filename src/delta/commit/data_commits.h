#pragma once

#include <vector>

#include "delta/log/delta_log.h"
#include "table/files.h"

// The commits that change a table's data files.
namespace lakesweep::delta {

// Implements Table::Commit. A group is committed if the protocol and metadata are unchanged since
// planning, and each input is still live with the same deletion vector. That covers every conflict:
// to delete from a file, a writer must remove or re-add it. Rows appended meanwhile are left for
// the next pass.
std::vector<bool> CommitRowChange(DeltaLog& log, const RowChange& change);

void CommitAppend(DeltaLog& log, const std::vector<NewFile>& files);
// Streaming::AppendBatch.
bool CommitBatch(DeltaLog& log, const std::vector<NewFile>& files, const StreamMark& mark);

}  // namespace lakesweep::delta
