#include "lifecycle/vacuum_plan.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <ranges>
#include <unordered_set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "lifecycle/clones.h"
#include "lifecycle/holds.h"
#include "lifecycle/old_versions.h"
#include "lifecycle/territory.h"
#include "lifecycle/vacuum.h"
#include "lifecycle/vacuum_sources.h"
#include "table/conventions.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

using std::chrono::days;
using State = LedgerEntry::State;

constexpr days kAdvisedRetention(7);
constexpr days kDefaultOrphanMinAge(3);
constexpr days kFullInterval(3);

Duration CheckedRetention(const Table& table, const VacuumRequest& request,
                          const Context& context) {
  const Duration own = table.file_retention();
  const Duration retention = request.retain.value_or(own);
  if (retention < own && context.settings.check_retention) {
    throw Refused("DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
                  "{} is below the table's retention of {}. Omit RETAIN, or, if no reader or "
                  "writer can need those files, set {} to false.",
                  FormatInterval(retention), FormatInterval(own), kRetentionCheckSetting);
  }
  if (retention < kAdvisedRetention) {
    context.reporter.Warn(
        Format("{}: a retention of {} is under 7 days. It must exceed the longest transaction "
               "and stream lag.",
               table.info().root, FormatInterval(retention)));
  }
  return retention;
}

std::string_view NameOf(std::string_view key) { return key.substr(key.rfind('/') + 1); }

// Decides, for each stored object, whether it goes.
class Planner {
 public:
  Planner(const Table& table, const Context& context, FileLedger ledger, Instant now,
          Duration retention, VacuumPlan& plan)
      : table_(table),
        context_(context),
        root_(table.info().root),
        ledger_(std::move(ledger)),
        territory_(context.store, root_, table.hidden_names()),
        retention_(retention),
        cutoff_(now - retention),
        orphan_cutoff_(now - std::max(retention, OrphanMinAge(table, context))),
        plan_(plan) {
    if (DeletesVersions(table, context)) keeping_ = context.store.ReadKeeping(root_);
  }

  void FromListing() {
    const bool owns_metadata = table_.hidden_names().owns_iceberg_metadata;
    boost::unordered_flat_set<std::string_view> unseen(ledger_.files.size());
    for (const auto& [key, entry] : ledger_.files) {
      if (entry.state == State::kLive) unseen.insert(key);
    }
    List([&](ObjectInfo object) {
      if (!object.deleted) unseen.erase(object.key);
      if (owns_metadata && IsIcebergMetadataName(object.key) &&
          !object.key.starts_with("metadata/") && !object.key.contains("/metadata/") &&
          !ledger_.files.contains(object.key)) {
        orphans_in_doubt_ = Format("{} may be another table's", object.key);
      }
      Consider(std::move(object));
    });
    for (const std::string_view key : unseen) {
      // It may be one of the listed files under another spelling.
      doubtful_names_.emplace(NameOf(key));
      if (!orphans_in_doubt_ && !context_.store.Stat(root_.Child(key))) {
        orphans_in_doubt_ = "a live file is missing, so the log may not match the folder";
      }
    }
  }

  void FromLedger() {
    std::vector<ObjectInfo> due;
    for (const auto& [key, entry] : ledger_.files) {
      if (entry.is_needed()) continue;
      if (entry.since > cutoff_) {
        Retain(entry.since);
      } else {
        due.push_back({.key = key, .modified = entry.since});
      }
    }
    for (ObjectInfo& object : LookUp(std::move(due))) Consider(std::move(object));
  }

  void FromInventory(const std::vector<InventoryRow>& rows) {
    // An inventory shows no links, so an unnamed file may be a named one under another path.
    std::unordered_set<std::string_view> names;
    for (const auto& [key, entry] : ledger_.files) {
      if (entry.is_needed() || entry.since > cutoff_) names.insert(NameOf(key));
    }
    std::vector<ObjectInfo> objects = ReadInventory(rows, root_, context_);
    // Nor does it show versions.
    if (with_versions()) objects = LookUp(std::move(objects));
    for (ObjectInfo& object : objects) {
      const bool is_alias =
          !ledger_.files.contains(object.key) && names.contains(NameOf(object.key));
      if (!is_alias) Consider(std::move(object));
    }
  }

  void Finish() {
    // In this order, a clone that is registered meanwhile is noticed before anything goes.
    plan_.clone_registrations = ListRegistrations(context_.store, root_);
    const auto needed_by_clones = ReadClonesNeeds(root_, context_);
    // An outside path may be this very folder under another mount or scheme.
    for (const Location& file : ledger_.borrowed) doubtful_names_.emplace(file.name());
    if (!listed_) territory_.Probe(candidates_);
    if (territory_.root_is_shared()) orphans_in_doubt_ = "an Iceberg table shares the folder";
    if (ledger_.orphans_in_doubt) orphans_in_doubt_ = ledger_.orphans_in_doubt;
    if (ledger_.forgotten_until > cutoff_) {
      orphans_in_doubt_ = "the log no longer says when they were removed";
    }

    int64_t doubted = 0;
    for (ObjectInfo& object : candidates_) {
      if (!territory_.Contains(object.key)) continue;
      const bool is_file = object.kind == ObjectKind::kFile;
      const std::string name(NameOf(object.key));
      if (is_file && doubtful_names_.contains(name)) continue;
      if (is_file && needed_by_clones.contains(name)) {
        ++plan_.files_kept_for_clones;
      } else if (is_file && orphans_in_doubt_ && !ledger_.files.contains(object.key)) {
        ++doubted;
      } else {
        plan_.files += is_file ? 1 : 0;
        plan_.bytes += object.size;
        plan_.garbage.push_back(std::move(object));
      }
    }
    std::ranges::sort(plan_.garbage, {}, &ObjectInfo::key);
    AddDueElsewhere();
    SpareHeldFiles(table_, context_, plan_);
    plan_.cutoff = cutoff_;
    plan_.expiring_versions = ledger_.expiring_versions;
    plan_.remarks = ledger_.remarks;
    plan_.settled_version =
        plan_.files_kept_for_clones > 0 ? ledger_.settled_from : ledger_.settled_to;
    if (plan_.files > 0) {
      plan_.kept_by_store = DescribeKeeping(
          keeping_ ? *keeping_ : context_.store.ReadKeeping(root_), with_versions());
    }
    Explain(doubted);
  }

 private:
  bool with_versions() const { return keeping_ && CanListVersions(*keeping_); }

  void List(const std::function<void(ObjectInfo)>& report) {
    listed_ = true;
    ListTable(root_, table_.hidden_names(), context_, with_versions(), [&](ObjectInfo object) {
      territory_.Observe(object);
      report(std::move(object));
    });
  }

  // Those of `wanted` that are stored, with their own times and all else from the store.
  std::vector<ObjectInfo> LookUp(std::vector<ObjectInfo> wanted) {
    // One page of a listing does for this many keys what takes each about this many requests.
    constexpr size_t kKeysPerPage = 1000;
    constexpr size_t kRequestsPerKey = 8;
    const StoreTraits traits = context_.store.traits(root_);
    std::vector<std::optional<ObjectInfo>> found(wanted.size());
    if (!wanted.empty() && traits.is_remote &&
        (with_versions() || wanted.size() * kRequestsPerKey >
                                ((ledger_.files.size() + ledger_.live_left_out) / kKeysPerPage) +
                                    traits.concurrency)) {
      std::ranges::sort(wanted, {}, &ObjectInfo::key);
      List([&](ObjectInfo object) {
        const auto match = std::ranges::lower_bound(wanted, object.key, {}, &ObjectInfo::key);
        if (match != wanted.end() && match->key == object.key)
          found[match - wanted.begin()] = std::move(object);
      });
    } else {
      ParallelFor(wanted.size(), traits.concurrency,
                  [&](size_t i) { found[i] = context_.store.Stat(root_.Child(wanted[i].key)); });
    }
    std::vector<ObjectInfo> stored;
    for (auto&& [asked, object] : std::views::zip(wanted, found)) {
      if (object)
        stored.push_back({std::move(asked.key), object->kind, object->size, asked.modified, "",
                          std::move(object->versions)});
    }
    return stored;
  }

  void AddDueElsewhere() {
    const auto& files = ledger_.due_elsewhere;
    std::vector<std::optional<ObjectInfo>> found(files.size());
    ParallelFor(files.size(), context_.store.traits(root_).concurrency,
                [&](size_t i) { found[i] = context_.store.Stat(files[i]); });
    for (const auto& [file, stored] : std::views::zip(files, found)) {
      if (!stored || stored->kind != ObjectKind::kFile || doubtful_names_.contains(stored->key))
        continue;
      plan_.garbage_elsewhere[file.Parent()].push_back({.key = stored->key, .size = stored->size});
      ++plan_.files;
      plan_.bytes += stored->size;
    }
  }

  void Consider(ObjectInfo object) {
    if (object.kind == ObjectKind::kFolder || object.kind == ObjectKind::kEmptyFolder) {
      plan_.folders_seen += territory_.Contains(object.key) ? 1 : 0;
    }
    const bool due =
        object.kind == ObjectKind::kFile ? IsDue(object) : object.kind == ObjectKind::kEmptyFolder;
    if (due) candidates_.push_back(std::move(object));
  }

  bool IsDue(const ObjectInfo& file) {
    const auto known = ledger_.files.find(file.key);
    // Another writer's work in progress looks like this.
    if (known == ledger_.files.end()) return file.modified < orphan_cutoff_;
    if (known->second.is_needed()) return false;
    const Instant since =
        known->second.state == State::kRemoved ? known->second.since : file.modified;
    if (since > cutoff_) Retain(since);
    return since <= cutoff_;
  }

  void Retain(Instant since) {
    ++plan_.files_retained;
    plan_.retained_until = std::max(plan_.retained_until, std::optional(since + retention_));
  }

  void Explain(int64_t doubted) const {
    if (plan_.kept_by_store) context_.reporter.Warn(Format("{}: {}.", root_, *plan_.kept_by_store));
    for (const std::string& remark : plan_.remarks)
      context_.reporter.Warn(Format("{}: {}.", root_, remark));
    if (doubted > 0) {
      context_.reporter.Warn(Format("{}: kept {} that no commit names, because {}.", root_,
                                    Count(doubted, "file"), orphans_in_doubt_.value_or("")));
    }
    if (plan_.files_kept_for_clones > 0) {
      context_.reporter.Warn(Format("{}: kept {} that shallow clones still need.", root_,
                                    Count(plan_.files_kept_for_clones, "removed file")));
    }
    if (!territory_.foreign().empty()) {
      context_.reporter.Note(Format("{}: left alone {} of other tables or behind links.", root_,
                                    Count(std::ssize(territory_.foreign()), "folder")));
    }
  }

  const Table& table_;
  const Context& context_;
  Location root_;
  FileLedger ledger_;
  Territory territory_;
  Duration retention_;
  Instant cutoff_;
  Instant orphan_cutoff_;
  VacuumPlan& plan_;
  // Known from the start only if old versions are to go.
  std::optional<Keeping> keeping_;
  bool listed_ = false;
  std::vector<ObjectInfo> candidates_;
  std::unordered_set<std::string> doubtful_names_;
  std::optional<std::string> orphans_in_doubt_;
};

}  // namespace

Duration OrphanMinAge(const Table& table, const Context& context) {
  if (!context.settings.check_retention) return Duration(0);
  return context.settings.orphan_min_age.value_or(
      IntervalProperty(table.info().properties, property::kOrphanMinAge)
          .value_or(kDefaultOrphanMinAge));
}

VacuumPlan PlanVacuum(const Table& table, const VacuumRequest& request, const Context& context) {
  table.Require(Access::kVacuum);
  const Duration retention = CheckedRetention(table, request, context);
  const Instant now = context.clock.Now();
  VacuumPlan plan{.mode = request.mode,
                  .retain = request.retain,
                  .version = table.info().version,
                  .rules_version = table.info().rules_version};
  if (request.mode == VacuumMode::kAutomatic) {
    const auto last_full = ReadLastFullVacuum(context.store, table.info().root);
    plan.mode = last_full >= now - kFullInterval && last_full <= now ? VacuumMode::kLite
                                                                     : VacuumMode::kFull;
  }

  std::optional<FileLedger> ledger;
  if (plan.mode == VacuumMode::kLite) {
    ledger = table.ReadLedger(now - retention, LedgerScope::kSinceLastVacuum);
    if (!ledger && request.mode == VacuumMode::kLite) {
      throw Failed("DELTA_CANNOT_VACUUM_LITE",
                   "The log no longer has every commit since the last vacuum. Run VACUUM FULL "
                   "once; LITE works again after it.");
    }
    if (!ledger) plan.mode = VacuumMode::kFull;
  }
  if (!ledger) ledger = table.ReadWholeLedger(now - retention);
  if (ledger->refusal) throw Error(*ledger->refusal);

  Planner planner(table, context, *std::move(ledger), now, retention, plan);
  if (plan.mode == VacuumMode::kFull) planner.FromListing();
  if (plan.mode == VacuumMode::kLite) planner.FromLedger();
  if (plan.mode == VacuumMode::kInventory) planner.FromInventory(request.inventory);
  planner.Finish();
  return plan;
}

}  // namespace lakesweep
