#pragma once

#include <set>
#include <vector>

#include "delta/log/delta_log.h"
#include "table/table.h"

namespace lakesweep::delta {

// When a commit happened: its in-commit timestamp where the table has those, else its file's time.
Instant CommitTime(const DeltaLog& log, int64_t version, const ObjectInfo& commit);

// Returns the newest version such that it and all earlier ones were committed at or before `time`.
std::optional<int64_t> VersionAt(const DeltaLog& log, const LogListing& listing, Instant time);

// The paths of the files that OPTIMIZE … ZORDER BY wrote, as far as the log still has its commits.
// Spark leaves no mark on the files themselves.
std::set<Location> ReadZOrderedFiles(const DeltaLog& log);

// Newest first.
std::vector<HistoryEntry> ReadHistory(const DeltaLog& log, size_t limit);

}  // namespace lakesweep::delta
