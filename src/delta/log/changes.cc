#include "delta/log/changes.h"

#include <algorithm>

#include "base/error.h"
#include "delta/log/commit_reader.h"
#include "delta/log/live_files.h"

namespace lakesweep::delta {

std::vector<TableChange> ReadChanges(const DeltaLog& log, int64_t after, size_t limit) {
  const int64_t last = std::min(log.snapshot.version(), after + static_cast<int64_t>(limit));
  if (last <= after) return {};
  CommitFiles commits = ListLog(log.store, log.root(), after + 1).commits;
  commits.erase(commits.upper_bound(last), commits.end());
  if (std::ssize(commits) != last - after) {
    throw Failed("DELTA_MISSING_FILES_UNEXPECTED_VERSION",
                 "The source's log no longer has all commits after {}: its log retention is "
                 "shorter than this stream's lag. Create the streaming table anew.",
                 after);
  }
  std::vector<TableChange> changes;
  ReadCommits(log.store, log.root(), commits, [&](int64_t version, const Actions& actions) {
    TableChange& change = changes.emplace_back(version);
    for (const FileAction& file : actions.files) {
      if (!file.data_change) continue;
      if (file.kind == FileAction::Kind::kRemove) change.removes_rows = true;
      if (file.kind == FileAction::Kind::kAdd)
        change.added.push_back(ToLiveFile(log.snapshot, file));
    }
  });
  return changes;
}

}  // namespace lakesweep::delta
