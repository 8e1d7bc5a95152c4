#include "delta/traces.h"

#include <set>
#include <unordered_map>

#include "base/text.h"
#include "delta/checkpoint_reader.h"
#include "delta/commit_reader.h"
#include "delta/live_files.h"
#include "table/holds.h"

namespace lakesweep::delta {
namespace {

// What the log holds of one logical file that is no longer live.
struct FormerFile {
  bool has_statistics = false;
  // Of a partition that no live file is in.
  bool has_partition_values = false;
  std::optional<Match> match;
  bool lost_rows = false;
  std::optional<int64_t> removed_in;
  Instant removed;
};

class TraceFinder {
 public:
  TraceFinder(const DeltaLog& log, const TraceQuery& query)
      : log_(log),
        query_(query),
        listing_(ListLog(log.store, log.root())),
        codec_(log.config(), ZonelessTime::kUtc) {
    listing_.commits.erase(listing_.commits.upper_bound(log.snapshot.version()),
                           listing_.commits.end());
    for (const auto& [key, add] : log.snapshot.live().Read())
      live_partitions_.insert(PartitionOf(add));
  }

  std::vector<Trace> Find() {
    // Any other checkpoint repeats what an earlier one and the commits since then hold.
    int64_t covered = -1;
    for (const auto& [version, parts] : listing_.checkpoints) {
      if (version > log_.snapshot.version()) break;
      const auto between = std::distance(listing_.commits.upper_bound(covered),
                                         listing_.commits.upper_bound(version));
      if (between != version - std::exchange(covered, version))
        ReadCheckpoint(log_.store, log_.root(), parts,
                       [&](const Actions& actions) { Absorb(version, actions); });
    }
    ReadCommits(log_.store, log_.root(), listing_.commits,
                [&](int64_t version, const Actions& actions) { Absorb(version, actions); });

    for (const auto& [key, file] : former_) {
      const bool is_sought = file.match.value_or(Match::kNone) != Match::kNone ||
                             (query_.all_deletions && file.lost_rows);
      if (!is_sought || !(file.has_statistics || file.has_partition_values)) continue;
      const int64_t removed_in = file.removed_in.value_or(log_.snapshot.version());
      // Checkpoints repeat the tombstone, with its partition values, until the file retention ends.
      traces_.push_back({Trace::Kind::kValues,
                         file.has_partition_values
                             ? Clears(removed_in + 1, file.removed + log_.config().FileRetention())
                             : Clears(removed_in)});
    }
    for (const auto& [hold, version] : dropped_holds_)
      traces_.push_back({Trace::Kind::kPredicate, Clears(version)});
    return std::move(traces_);
  }

 private:
  static StringMap PartitionOf(const FileAction& file) {
    StringMap values = file.partition_values.value_or(StringMap());
    std::erase_if(values, [](const auto& pair) { return pair.second.value_or("").empty(); });
    std::ranges::sort(values);
    return values;
  }

  void Absorb(int64_t version, const Actions& actions) {
    const Json info = actions.commit_info.value_or(Json::object());
    if (HoldsLiterals(info)) traces_.push_back({Trace::Kind::kPredicate, Clears(version + 1)});
    if (actions.metadata) AbsorbHolds(version, *actions.metadata);
    for (const FileAction& action : actions.files) {
      const std::string key = log_.snapshot.KeyOf(action);
      if (log_.snapshot.live().contains(key)) continue;
      FormerFile& file = former_[key];
      const FileStats stats = FileStats::Parse(action.stats);
      const StringMap partition = PartitionOf(action);
      file.has_statistics =
          file.has_statistics || std::ranges::any_of(stats.columns, [](const auto& column) {
            return column.second.min || column.second.max;
          });
      file.has_partition_values = file.has_partition_values ||
                                  (!partition.empty() && !live_partitions_.contains(partition));
      if (query_.predicate != nullptr && file.match != Match::kNone)
        file.match = JudgeFile(log_.config(), codec_, *query_.predicate, action, stats);
      if (action.kind == FileAction::Kind::kAdd) continue;
      // A checkpoint does not say why a file was removed.
      file.lost_rows = file.lost_rows || action.data_change || action.vector ||
                       !actions.commit_info || info.value("operation", Json()) == "REORG";
      file.removed_in = std::max(file.removed_in, std::optional(version));
      file.removed = std::max(file.removed, FromMillis(action.time.value_or(0)));
    }
  }

  void AbsorbHolds(int64_t version, const Json& metadata) {
    // The version that dropped a hold is the first whose metadata lacks it.
    for (const std::string& hold : std::exchange(last_holds_, {})) dropped_holds_[hold] = version;
    const Properties properties = MemberTexts(metadata.value("configuration", Json()));
    for (const std::string& where : DroppedPredicates(properties, log_.config().properties)) {
      if (Concerns(where)) last_holds_.push_back(where);
    }
  }

  // Our own commits give a predicate without its literals.
  bool HoldsLiterals(const Json& info) const {
    if (JsonText(info.value("engineInfo", Json())).starts_with("lakesweep/")) return false;
    const Json parameters = info.value("operationParameters", Json::object());
    for (const auto& [name, value] : parameters.items()) {
      if (!Lower(name).contains("predicate") && name != "replaceWhere") continue;
      const std::string text = JsonText(value);
      const bool may_have_literal = text.find_first_of("=<>") != std::string::npos ||
                                    Upper(text).contains(" IN ") || Upper(text).contains("LIKE");
      if (may_have_literal && Concerns(text)) return true;
    }
    return false;
  }

  bool Concerns(const std::string& text) const {
    return query_.all_deletions ||
           (query_.predicate != nullptr && NamesAny(text, query_.predicate->columns));
  }

  // When cleanup can take all before a checkpoint that is of `version` or later, and not from
  // before `earliest`.
  std::optional<Instant> Clears(int64_t version, Instant earliest = Instant::min()) const {
    if (BoolProperty(log_.config().properties, key::kLogCleanup) == false) return std::nullopt;
    const Instant now = log_.clock.Now();
    Instant replaced = std::max(now, earliest);
    for (auto next = listing_.checkpoints.lower_bound(version); next != listing_.checkpoints.end();
         ++next) {
      const auto commit = listing_.commits.find(next->first);
      if (commit == listing_.commits.end() || commit->second.modified < earliest) continue;
      replaced = commit->second.modified;
      break;
    }
    return std::max<Instant>(
        now, std::chrono::ceil<std::chrono::days>(replaced + log_.config().LogRetention()));
  }

  const DeltaLog& log_;
  const TraceQuery& query_;
  LogListing listing_;
  PartitionCodec codec_;
  std::set<StringMap> live_partitions_;
  std::unordered_map<std::string, FormerFile> former_;
  // By predicate.
  std::vector<std::string> last_holds_;
  std::map<std::string, int64_t> dropped_holds_;
  std::vector<Trace> traces_;
};

}  // namespace

std::vector<Trace> ReadTraces(const DeltaLog& log, const TraceQuery& query) {
  return TraceFinder(log, query).Find();
}

}  // namespace lakesweep::delta
