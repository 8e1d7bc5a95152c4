#include "iceberg/maintenance/retention.h"

#include <algorithm>

#include "base/error.h"

namespace lakesweep::iceberg {
namespace {

using std::chrono::days;

// Java's default for the life of a snapshot that no ref has.
constexpr days kStagedLife(5);
constexpr days kFlinkRecovery(7);

// A snapshot's age counts from when it stopped being read, not from when it was made.
std::map<int64_t, Instant> ReplacementTimes(const Metadata& table) {
  std::map<int64_t, Instant> replaced;
  const auto note = [&](int64_t snapshot, Instant time) {
    if (replaced.contains(snapshot)) replaced[snapshot] = std::max(replaced[snapshot], time);
  };
  for (const auto& [id, snapshot] : table.snapshots) replaced[id] = snapshot.time;
  for (size_t i = 1; i < table.snapshot_log.size(); ++i)
    note(table.snapshot_log[i - 1].second, table.snapshot_log[i].first);
  for (const auto& [id, snapshot] : table.snapshots)
    note(snapshot.parent.value_or(-1), snapshot.time);
  return replaced;
}

std::optional<Duration> AgeProperty(const Metadata& table, std::string_view key) {
  return IntegerProperty(table.properties, key, 0, INT64_MAX).transform(AgeOfMillis);
}

const Snapshot* ParentOf(const Metadata& table, const Snapshot& snapshot) {
  const auto parent = table.snapshots.find(snapshot.parent.value_or(-1));
  return parent == table.snapshots.end() ? nullptr : &parent->second;
}

// Visits a snapshot and its ancestors, newest first, until `visit` returns false.
void ForEachAncestor(const Metadata& table, int64_t head,
                     const std::function<bool(const Snapshot&)>& visit) {
  size_t seen = 0;
  for (const Snapshot* one = &table.snapshots.at(head); one != nullptr && visit(*one);
       one = ParentOf(table, *one)) {
    if (++seen > table.snapshots.size())
      throw Damaged("ICEBERG_INVALID_METADATA", "A snapshot is its own ancestor.");
  }
}

}  // namespace

Retention Retention::Decide(const Metadata& table, Instant cutoff, Instant now) {
  Retention retention;
  std::map<int64_t, std::string> reasons;
  std::set<int64_t> on_branches;
  for (const auto& [name, ref] : table.refs) {
    const auto max_age =
        ref.max_age.or_else([&] { return AgeProperty(table, "history.expire.max-ref-age-ms"); });
    if (name != kMain && max_age && table.snapshots.at(ref.snapshot).time < now - *max_age) {
      retention.expired_refs.push_back(name);
      continue;
    }
    reasons[ref.snapshot] = Format("the {} {}", ref.is_branch ? "branch" : "tag", name);
    if (!ref.is_branch) continue;
    int64_t wanted = ref.min_snapshots.value_or(
        IntegerProperty(table.properties, "history.expire.min-snapshots-to-keep", 0, INT64_MAX)
            .value_or(1));
    const auto young = ref.max_snapshot_age.or_else(
        [&] { return AgeProperty(table, "history.expire.max-snapshot-age-ms"); });
    ForEachAncestor(table, ref.snapshot, [&](const Snapshot& one) {
      if (wanted-- > 0)
        reasons.try_emplace(one.id, Format("min-snapshots-to-keep of the branch {}", name));
      if (young && one.time >= now - *young)
        reasons.try_emplace(one.id, Format("max-snapshot-age-ms of the branch {}", name));
      on_branches.insert(one.id);
      return true;
    });
  }
  const auto replaced = ReplacementTimes(table);
  const Snapshot* current = table.current();
  if (current != nullptr) {
    // A Flink job finds its place again by walking back to its last commit.
    std::set<std::string> jobs;
    std::vector<int64_t> way;
    ForEachAncestor(table, current->id, [&](const Snapshot& one) {
      const Instant until = one.time + kFlinkRecovery;
      way.push_back(one.id);
      const std::string job = FindProperty(one.summary, "flink.job-id").value_or("") +
                              FindProperty(one.summary, "flink.operator-id").value_or("");
      if (until <= now || !one.summary.contains("flink.max-committed-checkpoint-id") ||
          !jobs.insert(job).second)
        return until > now;
      for (const int64_t id : way)
        reasons.try_emplace(id, Format("Flink's last snapshot, kept for its recovery until {},",
                                       FormatDate(until)));
      return true;
    });
  }
  const Instant logged_since =
      table.snapshot_log.empty() ? Instant::min() : table.snapshot_log.front().first;
  for (const auto& [id, snapshot] : table.snapshots) {
    const bool is_staged =
        !on_branches.contains(id) &&
        (snapshot.summary.contains("wap.id") || snapshot.time > logged_since) &&
        !std::ranges::contains(table.snapshot_log, id, &std::pair<Instant, int64_t>::second);
    if (is_staged && snapshot.time > now - kStagedLife)
      reasons.try_emplace(id, Format("the staged snapshot {}", id));
    if (current != nullptr && id == current->id) continue;
    if (reasons.contains(id)) {
      retention.pinned[reasons[id]].insert(id);
    } else if (replaced.at(id) > cutoff) {
      retention.retained[id] = replaced.at(id);
    } else {
      retention.expired[id] = replaced.at(id);
    }
  }
  return retention;
}

}  // namespace lakesweep::iceberg
