#pragma once

#include "ingest/stream_report.h"
#include "ingest/target.h"

namespace lakesweep::ingest {

struct TableStream {
  Location source;
  Location checkpoint;
  // Passes over commits that delete or change rows, where otherwise they fail the stream.
  bool skip_change_commits = false;
  Target::Definition target;
};

// Appends what the source has gained since the last run, exactly once. The first run takes all
// its rows.
void RunTableStream(const TableStream& stream, const QueryContext& around, StreamReport& report);

}  // namespace lakesweep::ingest
