#include "delta/maintenance/traces.h"

#include <set>
#include <unordered_map>

#include "base/text.h"
#include "delta/log/checkpoint_reader.h"
#include "delta/log/commit_reader.h"
#include "delta/log/live_files.h"
#include "delta/maintenance/file_list_copies.h"
#include "delta/maintenance/log_cleanup.h"
#include "delta/maintenance/log_leftovers.h"
#include "table/holds.h"

namespace lakesweep::delta {
namespace {

// What the log holds of one logical file that is no longer live.
struct FormerFile {
  bool has_statistics = false;
  // Of a partition that no live file is in.
  bool has_partition_values = false;
  std::optional<Match> match;
  Concerned concerned = Concerned::None();
  Concerned in_dropped = Concerned::None();
  bool lost_values = false;
  std::optional<int64_t> removed_in;
  Instant removed;
};

bool IsStored(std::span<const std::string> path, const Schema& fields) {
  const auto field = std::ranges::find_if(
      fields, [&](const Field& one) { return EqualsIgnoreCase(one.stored_name, path.front()); });
  return field != fields.end() && (path.size() == 1 || field->type != Type::kStruct ||
                                   IsStored(path.subspan(1), field->children));
}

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
      if (between != version - std::exchange(covered, version)) AbsorbCheckpoint(version, parts);
    }
    ReadCommits(
        log_.store, log_.root(), listing_.commits,
        [&](int64_t version, const Actions& actions) { Absorb(version, actions); },
        /*on_damage=*/[&](int64_t version) { NoteUnread(version); });
    FindOtherFiles();
    for (const auto& [key, file] : former_) {
      Concerned concerned =
          query_.all_deletions && file.lost_values ? Concerned() : file.in_dropped;
      if (file.match != Match::kNone) concerned.Add(file.concerned);
      if (concerned.is_none() || !(file.has_statistics || file.has_partition_values)) continue;
      const int64_t removed_in = file.removed_in.value_or(log_.snapshot.version());
      // Checkpoints repeat the tombstone, with its partition values, until the file retention ends.
      traces_.push_back({Trace::Kind::kValues,
                         file.has_partition_values
                             ? Clears(removed_in + 1, file.removed + log_.config().FileRetention())
                             : Clears(removed_in),
                         concerned});
    }
    for (const auto& [hold, version] : dropped_holds_)
      traces_.push_back({Trace::Kind::kPredicate, Clears(version), query_.InPredicate(hold)});
    return std::move(traces_);
  }

 private:
  static StringMap PartitionOf(const FileAction& file) {
    StringMap values = file.partition_values.value_or(StringMap());
    std::erase_if(values, [](const auto& pair) { return pair.second.value_or("").empty(); });
    std::ranges::sort(values);
    return values;
  }

  // A file that is not read may describe anything.
  void NoteUnread(int64_t version) {
    traces_.push_back({Trace::Kind::kValues, Clears(version + 1)});
  }

  void AbsorbCheckpoint(int64_t version, std::span<const ObjectInfo> parts) try {
    ReadCheckpoint(log_.store, log_.root(), parts,
                   [&](const Actions& actions) { Absorb(version, actions); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    NoteUnread(version);
  }

  // A staged commit stays after it is published, and is cleaned up no later than its copy.
  bool IsCopyOfCommit(const ObjectInfo& leftover) const {
    const int64_t version = StagedVersion(leftover).value_or(-1);
    const auto read = [&](const Location& file) {
      return log_.store.ReadIfExists(file, kMaxCommitBytes);
    };
    return listing_.commits.contains(version) &&
           read(log_.root().Child(kLogFolder).Child(leftover.key)) ==
               read(CommitFile(log_.root(), version));
  }

  void FindOtherFiles() {
    // Another engine's cleanup may take a commit, and leave what was made from it.
    for (const LogFile& file : listing_.files) {
      const bool is_read =
          listing_.commits.contains(file.version) ||
          (file.kind != LogFile::Kind::kCompacted && listing_.checkpoints.contains(file.version));
      if (!is_read && file.object.size > 0 && file.version <= log_.snapshot.version())
        NoteUnread(file.version);
    }
    const Instant now = log_.clock.Now();
    for (const ObjectInfo& sidecar : ListUnusedSidecars(log_, listing_, 0))
      traces_.push_back({Trace::Kind::kValues, Clears(0, sidecar.modified)});
    for (const auto& [file, due] : ListLeftovers(log_, listing_)) {
      if (file.size == 0 || IsCopyOfCommit(file)) continue;
      if (due) {
        traces_.push_back({Trace::Kind::kValues, CleansLog(log_.config())
                                                     ? std::optional(std::max(now, *due))
                                                     : std::nullopt});
      } else {
        traces_.push_back({.reason = "the log's folder has files that lakesweep does not know",
                           .remedy = "Look into them, and delete them by hand."});
      }
    }
    if (log_.managed && log_.managed->HasUnratifiedFiles()) {
      traces_.push_back({.reason = "the log has files of versions that the catalog never ratified",
                         .remedy = "Look into them, and delete them by hand."});
    }
    traces_.resize(traces_.size() + CountStaleFileLists(log_),
                   {.reason = "symlink manifests or UniForm metadata still describe removed files",
                    .remedy = "Have Spark write them again, and delete the earlier ones."});
  }

  void Absorb(int64_t version, const Actions& actions) {
    const Json info = actions.commit_info.value_or(Json::object());
    Concerned named = Concerned::None();
    for (const std::string& text : PredicatesOf(actions)) named.Add(query_.InPredicate(text));
    if (!named.is_none()) {
      // The newest commit gets a successor once the file retention has passed.
      const Instant earliest =
          version == log_.snapshot.version()
              ? listing_.commits.at(version).modified + log_.config().FileRetention()
              : Instant::min();
      traces_.push_back({Trace::Kind::kPredicate, Clears(version + 1, earliest), named});
    }
    if (actions.metadata) AbsorbHolds(version, *actions.metadata);
    for (const FileAction& action : actions.files) {
      const std::string key = log_.snapshot.KeyOf(action);
      if (log_.snapshot.live().contains(key)) continue;
      FormerFile& file = former_[key];
      const FileStats stats = FileStats::Parse(action.stats);
      const StringMap partition = PartitionOf(action);
      for (const auto& [path, column] : stats.columns) {
        if (!column.min && !column.max) continue;
        file.has_statistics = true;
        if (IsStored(path, log_.config().layout->schema)) continue;
        // A compaction keeps every row, but leaves dropped columns behind.
        file.lost_values = true;
        for (const auto& bound : {column.min, column.max}) {
          if (bound) file.in_dropped.Add(query_.subjects->InDropped(path, bound->text));
        }
      }
      for (const auto& [name, value] : partition) {
        if (!IsStored({&name, 1}, log_.config().layout->schema))
          file.in_dropped.Add(query_.subjects->InDropped({&name, 1}, value.value_or("")));
      }
      file.has_partition_values = file.has_partition_values ||
                                  (!partition.empty() && !live_partitions_.contains(partition));
      if (query_.predicate != nullptr && file.match != Match::kNone) {
        const BoundsSource bounds = BoundsOfFile(log_.config(), codec_, action, stats);
        file.match = query_.predicate->JudgeBy(bounds);
        file.concerned.Add(query_.subjects->InBounds([&](std::span<const Field* const> path) {
          const Bounds known = bounds(path);
          return known.is_exact ? known : stats.StatedBoundsOf(path);
        }));
      }
      if (action.kind == FileAction::Kind::kAdd) continue;
      // A checkpoint does not say why a file was removed.
      file.lost_values = file.lost_values || action.data_change || action.vector ||
                         !actions.commit_info || info.value("operation", Json()) == "REORG";
      file.removed_in = std::max(file.removed_in, std::optional(version));
      file.removed = std::max(file.removed, FromMillis(action.time.value_or(0)));
    }
  }

  void AbsorbHolds(int64_t version, const Json& metadata) {
    // The version that dropped a hold is the first whose metadata lacks it.
    for (const std::string& hold : std::exchange(last_holds_, {})) dropped_holds_[hold] = version;
    const Properties properties = MemberTexts(metadata.value("configuration", Json()));
    last_holds_ = DroppedPredicates(properties, log_.config().properties);
  }

  // Returns when log cleanup can delete everything before a checkpoint whose version is at least
  // `version` and whose time is not before `earliest`.
  std::optional<Instant> Clears(int64_t version, Instant earliest = Instant::min()) const {
    if (!CleansLog(log_.config())) return std::nullopt;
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

std::vector<std::string> PredicatesOf(const Actions& commit) {
  const Properties info = MemberTexts(commit.commit_info.value_or(Json()));
  if (!info.contains("operationParameters") ||
      FindProperty(info, "engineInfo").value_or("").starts_with("lakesweep/"))
    return {};
  std::vector<std::string> predicates;
  for (const auto& [name, text] : MemberTexts(commit.commit_info->at("operationParameters"))) {
    if (!Lower(name).contains("predicate") && name != "replaceWhere") continue;
    // A MERGE lists its clauses here, with a condition or without.
    const bool is_blank = text.empty() || IsAmong(text, R"([] ["true"] true)") ||
                          (text.contains("actionType") && !text.contains("predicate"));
    if (!is_blank) predicates.push_back(text);
  }
  return predicates;
}

std::vector<Trace> ReadTraces(const DeltaLog& log, const TraceQuery& query) {
  return TraceFinder(log, query).Find();
}

}  // namespace lakesweep::delta
