// What the console can do to a table.

#include "app/workspace.h"
#include "base/text.h"
#include "lifecycle/clock_skew.h"
#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/rewrite/optimize.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/vacuum/vacuum.h"

namespace lakesweep {
namespace {

void VacuumFully(Table& table, std::optional<Duration> retain, const Context& context,
                 StepReport& report) {
  if (retain && *retain < table.file_retention()) {
    throw Refused("DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
                  "{} is below the table's retention of {}. Choose a longer one, or shorten the "
                  "table's own.",
                  FormatInterval(*retain), FormatInterval(table.file_retention()));
  }
  const VacuumPlan plan =
      PlanOnNewest(table, [&] { return PlanVacuum(table, {VacuumMode::kFull, retain}, context); });
  if (context.dry_run == nullptr) return Vacuum(table, plan, Audit::kAlways, context, report);
  DescribeVacuum(plan, report);
  report.files_removed = plan.files;
  report.bytes_removed = plan.bytes;
}

void Maintain(Table& table, const Action& action, const Context& context, StepReport& report) {
  if (context.dry_run == nullptr) RequireSoundClock(table, context);
  if (action.kind == Action::Kind::kVacuum) {
    VacuumFully(table, action.retain, context, report);
  } else if (action.kind == Action::Kind::kOptimize) {
    Optimize(table, {}, context, report);
  } else {
    RunRewrite(
        table, context, [&] { return PlanPurge(table, context, PurgeScope::kDroppedColumnsToo); },
        report);
  }
}

}  // namespace

TablePass Session::RunAction(const Action& action, PassMode mode) {
  using enum Action::Kind;
  const Target target = Target::At(action.table);
  if (action.kind == kCheck) {
    const Receipt receipt = Check(target, {}, {}, action.principal);
    return {receipt.table,
            {{.step = "VERIFY", .verdict = std::string(ToString(receipt.verdict()))}}};
  }
  const std::string definition = HashDefinition(catalog_.Open(action.table)->info());
  if (mode == PassMode::kExecute && definition != action.definition) {
    throw Refused(
        "PREVIEW_REQUIRED",
        "The table's rules, properties or columns have changed since the preview. Nothing "
        "was done. Make a new one.");
  }
  const std::string_view name = action.kind == kVacuum  ? kVacuumStep
                                : action.kind == kPurge ? kPurgeStep
                                                        : kOptimizeStep;
  const auto maintain = [&](Table& table, StepReport& /*whole*/) {
    Workspace work(*this);
    DryRun dry_run;
    if (mode == PassMode::kDryRun) work.context.dry_run = &dry_run;
    return std::vector{RunStep(table, work.context, name, [&](StepReport& report) {
      Maintain(table, action, work.context, report);
    })};
  };
  TablePass pass =
      action.kind == kPass ? RunPassOn(target, mode) : RunStepsOn(target, name, mode, maintain);
  pass.definition = definition;
  if (mode == PassMode::kDryRun) return pass;
  pass.metrics[kRequestedBy] = action.principal;
  if (action.kind == kPass) {
    Record(pass, /*was_claimed=*/false);
  } else {
    RecordSteps(pass, [&](Home& home) {
      Schedule(home).AddTotals(action.table,
                               {.bytes_reclaimed = (PassTotals() += pass).bytes_reclaimed});
    });
  }
  return pass;
}

}  // namespace lakesweep
