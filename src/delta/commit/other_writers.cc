#include "delta/commit/other_writers.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "delta/log/commit_reader.h"
#include "table/own_properties.h"

namespace lakesweep::delta {
namespace {

constexpr int64_t kRecentCommits = 50;
constexpr std::chrono::days kRecentAge(30);
// The user metadata that Delta's conditional log store gives each commit.
constexpr const char* kMarkOfS3LogStore = "delta-log-store-write-id";

std::string EngineOf(const Actions& commit) {
  const Json info = commit.commit_info.value_or(Json::object());
  for (const char* key : {"engineInfo", "clientVersion"}) {
    if (info.contains(key) && info[key].is_string()) return info[key];
  }
  return "an unnamed engine";
}

// delta-rs writes conditionally by default from 1.0, which is also when it began to say
// `delta-rs:`.
bool WritesConditionally(std::string_view engine) {
  return engine.starts_with("lakesweep/") || engine.starts_with("delta-rs:") ||
         engine.starts_with("delta-rs.py-1.");
}

}  // namespace

void RequireSafeWriters(const DeltaLog& log, const TableConfig& rules) {
  const int64_t newest = log.snapshot.version();
  if (!log.store.traits(log.root()).lacks_rename || log.writers_checked_to >= newest ||
      BoolProperty(rules.properties, property::kOtherWritersAreSafe) == true) {
    return;
  }
  const int64_t first = std::max(log.writers_checked_to, newest - kRecentCommits) + 1;
  CommitFiles recent = ListLog(log.store, log.root(), first).commits;
  std::erase_if(recent, [&](const auto& commit) {
    return commit.first > newest || commit.second.modified < log.clock.Now() - kRecentAge;
  });
  std::vector<std::pair<int64_t, std::string>> doubtful;
  ReadCommits(log.store, log.root(), recent, [&](int64_t version, const Actions& commit) {
    if (std::string engine = EngineOf(commit); !WritesConditionally(engine))
      doubtful.emplace_back(version, std::move(engine));
  });
  std::vector<Properties> marks(doubtful.size());
  ParallelFor(marks.size(), log.store.traits(log.root()).concurrency, [&](size_t i) {
    marks[i] = log.store.ReadUserMetadata(CommitFile(log.root(), doubtful[i].first));
  });
  for (const auto& [commit, mark] : std::views::zip(doubtful, marks) | std::views::reverse) {
    if (mark.contains(kMarkOfS3LogStore)) continue;
    throw Refused(
        "UNSAFE_CONCURRENT_WRITER",
        "Commit {} is by {}, which may commit on S3 without a condition and so overwrite a commit "
        "of ours. Spark is safe with spark.jars.packages=io.delta:delta-storage:4.5.0 among its "
        "packages and spark.delta.logStore.s3a.impl=io.delta.storage.S3LogStore. lakesweep sees "
        "that by itself {} commits or {} days after the last unsafe one. To go on sooner, or if "
        "such writers pause while lakesweep runs, set the table property {} to true.",
        commit.first, commit.second, kRecentCommits, kRecentAge.count(),
        property::kOtherWritersAreSafe);
  }
  log.writers_checked_to = newest;
}

}  // namespace lakesweep::delta
