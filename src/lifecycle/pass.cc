#include "lifecycle/pass.h"

#include <ranges>
#include <unordered_set>

#include "base/text.h"
#include "lifecycle/clock_skew.h"
#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/rewrite/expire.h"
#include "lifecycle/rewrite/optimize.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/vacuum/deleter.h"
#include "lifecycle/vacuum/object_versions.h"
#include "lifecycle/vacuum/vacuum.h"
#include "table/maintenance.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

// In a dry run, each step makes the same plan as in a real one.
class Steps {
 public:
  Steps(Table& table, const Context& context) : table_(table), context_(context) {}

  void Delete(StepReport& report) {
    if (context_.dry_run == nullptr) RequireSoundClock(table_, context_);
    DeleteExpired(table_, context_, now_, report);
  }

  void Clear(StepReport& report) { ClearExpired(table_, context_, now_, report); }

  void Purge(StepReport& report) {
    // Not sooner, so that a pass that is refused writes nothing.
    if (context_.dry_run == nullptr) UpdateCopy(table_, context_);
    if (SkipsUnlessAllowed(table_, Maintenance::kReorganization, report)) return;
    RunRewrite(
        table_, context_,
        [&] { return PlanPurge(StillEnabled(), context_, PurgeScope::kHiddenRows); }, report);
  }

  void Optimize(StepReport& report) {
    if (SkipsUnlessAllowed(table_, Maintenance::kReorganization, report)) return;
    RequirePassesEnabled(table_);
    if (BoolProperty(PropertiesInForce(table_, context_), property::kAutoOptimize) == true)
      lakesweep::Optimize(table_, {.applies_all_deletes = false}, context_, report);
  }

  void Vacuum(StepReport& report) {
    table_.Refresh();
    if (SkipsUnlessAllowed(table_, Maintenance::kDataCleanup, report)) return;
    VacuumPlan plan = PlanOnNewest(table_, [&] {
      return PlanVacuum(StillEnabled(), {.mode = VacuumMode::kAutomatic}, context_);
    });
    if (context_.dry_run == nullptr)
      return lakesweep::Vacuum(table_, plan, Audit::kOnlyIfFilesGo, context_, report);

    const DryRun& earlier = *context_.dry_run;
    if (table_.file_retention() == Duration(0)) {
      plan.files += earlier.released_files();
      plan.bytes += earlier.released_bytes();
    } else if (earlier.removed_files() > 0 ||
               (earlier.has_commits() && table_.Find<SnapshotMaintenance>() != nullptr)) {
      // Each new snapshot also leaves the metadata files of the one before it behind.
      plan.files_retained += earlier.removed_files();
      plan.retained_until = context_.clock.Now() + table_.file_retention();
    }
    DescribeVacuum(plan, report);
    report.files_removed = plan.files;
    report.bytes_removed = plan.bytes;
    would_commit_ = earlier.has_commits() || (plan.files > 0 && LogsVacuums(table_, context_));
  }

  void CleanLog(StepReport& report) {
    auto* log = table_.Find<TransactionLog>();
    if (log == nullptr || SkipsUnlessAllowed(table_, Maintenance::kMetadataCleanup, report)) return;
    if (would_commit_ || log->NeedsCheckpoint()) {
      if (context_.dry_run == nullptr) report.bytes_added = log->WriteCheckpoint();
      report.files_added = 1;
      report.detail = context_.dry_run != nullptr
                          ? "checkpoint"
                          : Format("checkpoint at version {}", table_.info().version);
    }
    // A checkpoint that follows new commits is too young to replace anything.
    const bool counts_on_checkpoint = context_.dry_run != nullptr && !would_commit_;
    const DeleteStages stages = log->ListExpiredMetadata(
        {counts_on_checkpoint ? Checkpoints::kAlsoPlanned : Checkpoints::kStored,
         DeletesVersions(table_, context_) &&
             CanListVersions(context_.store.ReadVersioning(table_.info().root))});
    if (context_.dry_run == nullptr) return DeleteExpiredLog(context_, table_, stages, report);
    for (const ObjectInfo& file : stages | std::views::join) {
      ++report.files_removed;
      report.bytes_removed += file.size;
    }
  }

 private:
  const Table& StillEnabled() const {
    RequirePassesEnabled(table_);
    return table_;
  }

  Table& table_;
  const Context& context_;
  const Instant now_ = context_.clock.Now();
  // Only in a dry run: whether the steps so far would have added to the log.
  bool would_commit_ = false;
};

// What the counts of a DELETE or CLEAR do not tell.
std::string DescribeExpiry(const Table& table, const Context& context, const StepReport& report) {
  if (!HasRules(PropertiesInForce(table, context))) return "no policy";
  std::vector<std::string> remarks;
  if (std::string shares = DescribeByRule(report.rows_by_rule, "row"); !shares.empty())
    remarks.push_back(std::move(shares));
  for (const auto& [rule, rows] : report.unparsed_by_rule)
    remarks.push_back(
        Format("{} kept whose time does not parse under {}", Count(rows, "row"), rule));
  if (report.files_marked > 0)
    remarks.push_back(Format("by deletion vector in {}", Count(report.files_marked, "file")));
  if (const Holds holds = HoldsInForce(table, context); !holds.empty())
    remarks.push_back("but for the rows under " + DescribeHolds(holds));
  if (report.files_held > 0)
    remarks.push_back(Format("held rows that are no longer live keep the bytes of {}",
                             Count(report.files_held, "file")));
  return Join(remarks, "; ");
}

bool HasClearingRule(const Properties& properties) try {
  return std::ranges::any_of(ReadStoredRules(properties),
                             [](const StoredRule& rule) { return !rule.clause.cleared.empty(); });
} catch (const Error&) {
  // Another writer has just spoilt a rule. The step says how.
  return true;
}

void RequireNothingVanished(Table& table, const Context& context) {
  // A dry run that assumes other properties is about to set them again.
  if (context.dry_run != nullptr && context.dry_run->properties()) return;
  if (const RulesAndHolds vanished = ConfirmVanished(table, context.store); !vanished.empty())
    throw PartlyDone("RULES_VANISHED", "{}.", ExplainVanished(vanished));
}

std::vector<StepReport> RunSteps(Table& table, const Context& context) {
  Steps steps(table, context);
  std::vector<StepReport> reports;
  for (const auto& [name, step] :
       {std::pair(kDeleteStep, &Steps::Delete), std::pair(kClearStep, &Steps::Clear),
        std::pair(kPurgeStep, &Steps::Purge), std::pair(kOptimizeStep, &Steps::Optimize),
        std::pair(kVacuumStep, &Steps::Vacuum), std::pair(kLogCleanupStep, &Steps::CleanLog)}) {
    if (name == kClearStep && !HasClearingRule(PropertiesInForce(table, context))) continue;
    if (name == kOptimizeStep &&
        EqualsIgnoreCase(FindProperty(PropertiesInForce(table, context), property::kAutoOptimize)
                             .value_or("false"),
                         "false"))
      continue;
    reports.push_back(RunStep(table, context, name, [&](StepReport& report) {
      (steps.*step)(report);
      if (name == kDeleteStep || name == kClearStep)
        report.detail = DescribeExpiry(table, context, report);
    }));
    if (!LetsPassGoOn(reports.back())) break;
  }
  const bool has_ended = reports.back().step == kLogCleanupStep && LetsPassGoOn(reports.back());
  const auto check = [&](std::string_view name, const std::function<void()>& require) {
    StepReport report{std::string(name)};
    Measure(context.store, context.clock, report, require);
    // After a failure that ended the pass, only a finding is worth another line.
    if (report.error && (has_ended || report.error->kind() == ErrorKind::kPartial))
      reports.push_back(std::move(report));
  };
  if (has_ended) check(kDeadlineStep, [&] { RequireDeadlinesKept(table, context); });
  if (!*context.stop) check(kRulesStep, [&] { RequireNothingVanished(table, context); });
  return reports;
}

}  // namespace

StepReport RunStep(Table& table, const Context& context, std::string_view name,
                   const std::function<void(StepReport&)>& work) {
  StepReport report{std::string(name)};
  Measure(context.store, context.clock, report, [&] {
    context.RequireRunning();
    table.Require(Access::kVacuum);
    try {
      work(report);
    } catch (const Error& error) {
      // Bad files make it a partial success, unless all that the table has were refused or denied.
      if (report.files_failed == 0 || (!IsLoss(error) && !report.has_changes() &&
                                       std::ssize(table.SelectFiles({})) <= report.files_failed))
        throw;
      throw PartlyDone(error.error_class(), "{}", error.what());
    }
  });
  return report;
}

bool SkipsUnlessAllowed(const Table& table, Maintenance work, StepReport& report) {
  report.skipped = !table.Allows(work);
  if (report.skipped) report.detail = DescribeDenial(table, work);
  return report.skipped;
}

bool LetsPassGoOn(const StepReport& report) {
  if (report.error && report.error->cause() == ErrorCause::kOutOfTime) return false;
  return !report.error || report.files_failed > 0 || report.error->kind() == ErrorKind::kPartial ||
         report.error->kind() == ErrorKind::kNoSpace;
}

std::vector<StepReport> RunPass(Table& table, PassMode mode, const Context& context,
                                std::optional<Properties> assumed) {
  DryRun dry_run(std::move(assumed));
  Context own = context;
  if (mode == PassMode::kDryRun) own.dry_run = &dry_run;
  return RunSteps(table, own);
}

}  // namespace lakesweep
