#include "delta/log/history.h"

#include <algorithm>
#include <mutex>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "delta/log/commit_reader.h"

namespace lakesweep::delta {
namespace {

// The first version that has an in-commit timestamp.
int64_t TimestampsSince(const TableConfig& config) {
  if (!config.Enabled("inCommitTimestamp", key::kCommitTimestamps)) return INT64_MAX;
  return IntegerProperty(config.properties, key::kTimestampsSinceVersion, 0, INT64_MAX).value_or(0);
}

Json ReadCommitInfo(const DeltaLog& log, int64_t version) {
  return ReadCommitIfSound(log.store, log.root(), version)
      .and_then([](const Actions& commit) { return commit.commit_info; })
      .value_or(Json::object());
}

}  // namespace

Instant CommitTime(const DeltaLog& log, int64_t version, const ObjectInfo& commit) {
  const auto stamped = version < TimestampsSince(log.config())
                           ? std::nullopt
                           : ReadCommitIfSound(log.store, log.root(), version);
  if (!stamped) return FromMillis(ToMillis(commit.modified));
  const Json time =
      stamped->commit_info.value_or(Json::object()).value("inCommitTimestamp", Json());
  if (!time.is_number_integer()) {
    throw Failed("DELTA_MISSING_COMMIT_TIMESTAMP", "Commit {} lacks its in-commit timestamp.",
                 version);
  }
  return FromMillis(time.get<int64_t>());
}

std::optional<int64_t> VersionAt(const DeltaLog& log, const LogListing& listing, Instant time) {
  const auto commits = std::ranges::subrange(listing.commits.begin(),
                                             listing.commits.upper_bound(log.snapshot.version()));
  const auto in_time = [&](const auto& commit) {
    return CommitTime(log, commit.first, commit.second) <= time;
  };
  // In-commit timestamps rise, and overrule the file times of the commits before them.
  const int64_t since = TimestampsSince(log.config());
  const auto stamped = std::ranges::find_if(commits, [&](auto& c) { return c.first >= since; });
  auto later = std::partition_point(stamped, commits.end(), in_time);
  if (later == stamped) later = std::find_if_not(commits.begin(), stamped, in_time);
  if (later == commits.begin()) return std::nullopt;
  return std::prev(later)->first;
}

std::set<Location> ReadZOrderedFiles(const DeltaLog& log) {
  const auto versions =
      ListLog(log.store, log.root()).commits | std::views::keys | std::ranges::to<std::vector>();
  std::set<Location> files;
  std::mutex finding;
  ParallelFor(versions.size(), log.store.traits(log.root()).concurrency, [&](size_t i) {
    const auto text = log.store.ReadIfExists(CommitFile(log.root(), versions[i]), kMaxCommitBytes);
    if (!text || !text->contains("zOrder")) return;
    const Actions commit =
        ReadCommitIfSound(log.store, log.root(), versions[i]).value_or(Actions());
    const auto told = [&](const char* member, const char* key) {
      return FindProperty(
          MemberTexts(commit.commit_info.value_or(Json::object()).value(member, Json())), key);
    };
    // As Spark says it, and as delta-rs does.
    if (told("operationParameters", "zOrderBy").value_or("[]") == "[]" &&
        told("operationMetrics", "plannerStrategy") != "zOrder")
      return;
    const std::scoped_lock lock(finding);
    for (const FileAction& file : commit.files) {
      if (file.kind == FileAction::Kind::kAdd) files.insert(log.root().ResolveUri(file.path));
    }
  });
  return files;
}

std::vector<HistoryEntry> ReadHistory(const DeltaLog& log, size_t limit) {
  std::vector<HistoryEntry> history;
  for (const auto& [version, commit] :
       ListLog(log.store, log.root()).commits | std::views::reverse) {
    if (history.size() == limit) break;
    if (version > log.snapshot.version()) continue;
    const Json info = ReadCommitInfo(log, version);
    history.push_back({.version = version,
                       .timestamp = CommitTime(log, version, commit),
                       .facts = MemberTexts(info),
                       .parameters = MemberTexts(info.value("operationParameters", Json())),
                       .metrics = MemberTexts(info.value("operationMetrics", Json()))});
  }
  return history;
}

}  // namespace lakesweep::delta
