#include "lifecycle/vacuum/vacuum_plan.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/vacuum/clones.h"
#include "lifecycle/vacuum/file_judge.h"
#include "lifecycle/vacuum/object_versions.h"
#include "lifecycle/vacuum/vacuum.h"
#include "lifecycle/vacuum/vacuum_sources.h"
#include "table/maintenance.h"

namespace lakesweep {
namespace {

using std::chrono::days;
using Reason = Judgement::Reason;

constexpr days kAdvisedRetention(7);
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

// Collects the objects that the FileJudge approves for deletion.
class Planner {
 public:
  Planner(const Table& table, const Context& context, FileLedger ledger, Instant now,
          Duration retention, VacuumPlan& plan)
      : table_(table),
        context_(context),
        root_(table.info().root),
        judge_(table, context, std::move(ledger), now, retention),
        ledger_(judge_.ledger()),
        retention_(retention),
        cutoff_(now - retention),
        plan_(plan) {
    if (DeletesVersions(table, context)) versioning_ = context.store.ReadVersioning(root_);
  }

  void FromListing() {
    List([&](ObjectInfo object) { Consider(std::move(object)); });
  }

  void FromLedger() {
    std::vector<ObjectInfo> due;
    for (const auto& [key, entry] : ledger_.files) {
      if (entry.is_needed()) continue;
      if (entry.since > cutoff_) {
        Retain(entry.since);
      } else {
        due.push_back({.key = std::string(key), .modified = entry.since});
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
    if (!listed_) judge_.Probe(candidates_);
    judge_.Settle();
    std::map<std::string_view, int64_t> doubts;
    plan_.garbage = judge_.Release(std::move(candidates_), [&](const Judgement& kept) {
      if (kept.reason == Reason::kClone) ++plan_.files_kept_for_clones;
      if (kept.reason == Reason::kDoubt && !kept.is_named) ++doubts[kept.doubt];
    });
    plan_.garbage_elsewhere = judge_.ReleaseOutsideRoot();
    AddToTotals(plan_.garbage);
    for (const auto& [folder, files] : plan_.garbage_elsewhere) AddToTotals(files);
    SpareHeldFiles(table_, context_, plan_);
    plan_.cutoff = cutoff_;
    plan_.expiring_versions = ledger_.expiring_versions;
    plan_.remarks = ledger_.remarks;
    plan_.mark = ledger_.next_mark;
    if (plan_.files_kept_for_clones > 0) plan_.mark.version = ledger_.marked_version;
    if (plan_.files > 0) {
      plan_.kept_by_store = DescribeVersioning(
          versioning_ ? *versioning_ : context_.store.ReadVersioning(root_), with_versions());
    }
    Explain(doubts);
  }

 private:
  bool with_versions() const { return versioning_ && CanListVersions(*versioning_); }

  void List(const std::function<void(ObjectInfo)>& report) {
    listed_ = true;
    judge_.List(table_.hidden_names(), with_versions(), report);
  }

  // Returns the `wanted` objects that exist. Each keeps its `modified` time, and takes everything
  // else from the store.
  std::vector<ObjectInfo> LookUp(std::vector<ObjectInfo> wanted) {
    // List if that is cheaper: a page covers kKeysPerPage keys, while handling a key alone takes
    // about kRequestsPerKey requests.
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

  void AddToTotals(const GarbageList& garbage) {
    for (const Garbage& object : garbage.objects()) {
      plan_.files += object.kind == ObjectKind::kFile ? 1 : 0;
      plan_.bytes += object.size;
    }
  }

  void Consider(ObjectInfo object) {
    if (object.kind == ObjectKind::kFolder || object.kind == ObjectKind::kEmptyFolder) {
      plan_.folders_seen += judge_.boundary().Contains(object.key) ? 1 : 0;
    }
    const Judgement judgement = judge_.JudgeByAge(object);
    if (judgement.reason == Reason::kRetention && judgement.is_named) Retain(judgement.since);
    if (judgement.reason == Reason::kNone) candidates_.Add(std::move(object));
  }

  void Retain(Instant since) {
    ++plan_.files_retained;
    plan_.retained_until = std::max(plan_.retained_until, std::optional(since + retention_));
  }

  void Explain(const std::map<std::string_view, int64_t>& doubts) const {
    if (plan_.kept_by_store) context_.reporter.Warn(Format("{}: {}.", root_, *plan_.kept_by_store));
    for (const std::string& remark : plan_.remarks)
      context_.reporter.Warn(Format("{}: {}.", root_, remark));
    for (const auto& [doubt, files] : doubts) {
      context_.reporter.Warn(Format("{}: kept {} that no commit names, because {}.", root_,
                                    Count(files, "file"), doubt));
    }
    if (plan_.files_kept_for_clones > 0) {
      context_.reporter.Warn(Format("{}: kept {} that shallow clones still need.", root_,
                                    Count(plan_.files_kept_for_clones, "removed file")));
    }
    if (!judge_.boundary().foreign().empty()) {
      context_.reporter.Note(Format("{}: left alone {} of other tables or behind links.", root_,
                                    Count(std::ssize(judge_.boundary().foreign()), "folder")));
    }
  }

  const Table& table_;
  const Context& context_;
  Location root_;
  FileJudge judge_;
  const FileLedger& ledger_;
  Duration retention_;
  Instant cutoff_;
  VacuumPlan& plan_;
  // Known from the start only if old versions are to go.
  std::optional<BucketVersioning> versioning_;
  bool listed_ = false;
  ObjectList candidates_;
};

}  // namespace

VacuumPlan PlanVacuum(const Table& table, const VacuumRequest& request, const Context& context) {
  table.Require(Access::kVacuum);
  RequireAllowed(table, Maintenance::kDataCleanup);
  const Duration retention = CheckedRetention(table, request, context);
  const Instant now = context.clock.Now();
  VacuumPlan plan{.mode = request.mode,
                  .retain = request.retain,
                  .version = table.info().version,
                  .definition_version = table.info().definition_version};
  if (request.mode == VacuumMode::kAutomatic) {
    const auto last_full = ReadLastFullVacuum(table.info().root, context);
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

  Planner planner(table, context, *std::move(ledger), now, retention, plan);
  if (plan.mode == VacuumMode::kFull) planner.FromListing();
  if (plan.mode == VacuumMode::kLite) planner.FromLedger();
  if (plan.mode == VacuumMode::kInventory) planner.FromInventory(request.inventory);
  planner.Finish();
  return plan;
}

}  // namespace lakesweep
