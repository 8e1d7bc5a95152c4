#include "lifecycle/erasure/erase.h"

#include <algorithm>
#include <ranges>

#include "lifecycle/clock_skew.h"
#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/vacuum/non_live_files.h"

namespace lakesweep {
namespace {

RewritePlan PlanErasure(const Table& table, RequestList& requests, const Context& context,
                        Erasure& erasure) {
  // Bound anew, since another writer may have changed the columns since the last attempt.
  const auto subjects = std::make_shared<Subjects>(requests, table);
  RewritePlan plan = PlanEdit(table, context, {.parts = {{subjects->rows()}}, .tells_keys = true},
                              ZonelessTime::kUtc);
  plan.description =
      Format("erasure requests by {}", Redact(Tokenize(Join(subjects->columns(), ", "))));
  plan.on_commit = [subjects, &erasure](const RewriteGroup::Input& file) {
    for (const auto& [request, rows] : subjects->CountRows(file.keys)) {
      Erasure::Share& share = erasure.shares[request];
      share.rows += rows;
      share.is_in_held_file = share.is_in_held_file || file.is_held;
    }
  };
  return plan;
}

void CountHeld(const Table& table, RequestList& requests, const Context& context,
               Erasure& erasure) {
  const auto held = CompileHolds(table, context);
  if (!held) return;
  const Subjects subjects(requests, table);
  const Schema& schema = table.info().layout->schema;
  const Predicate both = Predicate::Over(
      schema, {expr::Expr::Kind::kAnd, held->condition.type,
               expr::MoveAll(held->BoundTo(schema), subjects.rows()->BoundTo(schema))});
  const auto files = table.SelectFiles({.predicate = &both}) |
                     std::views::transform(&LiveFile::scan) | std::ranges::to<std::vector>();
  InspectTask pattern = InspectTaskFor(table, {{subjects.rows()}}, held);
  pattern.tells_keys = true;
  for (const InspectResult& file : InspectFiles(context, pattern, files)) {
    if (!file.problem.empty())
      throw PartlyDone(file.problem,
                       "A file could not be read, so held rows may be left uncounted.");
    for (const auto& [request, rows] : subjects.CountRows(file.live_held.keys))
      erasure.shares[request].held_rows += rows;
  }
}

}  // namespace

Erasure Erase(Table& table, RequestList& requests, PassMode mode, const Context& context,
              std::optional<Properties> assumed) {
  DryRun dry_run(std::move(assumed));
  Context own = context;
  if (mode == PassMode::kDryRun) own.dry_run = &dry_run;
  Erasure erasure;
  erasure.steps.push_back(RunStep(table, own, kEraseStep, [&](StepReport& report) {
    if (mode == PassMode::kExecute) RequireSoundClock(table, own);
    RunRewrite(table, own, [&] { return PlanErasure(table, requests, own, erasure); }, report);
  }));
  if (!LetsPassGoOn(erasure.steps.back())) return erasure;
  erasure.steps.push_back(RunStep(table, own, kPurgeStep, [&](StepReport& report) {
    RunRewrite(table, own, [&] { return PlanPurge(table, own, PurgeScope::kHiddenRows); }, report);
    CountHeld(table, requests, own, erasure);
  }));
  if (std::ranges::none_of(erasure.steps,
                           [](const StepReport& step) { return step.error.has_value(); }))
    erasure.gone_by = context.clock.Now() + table.file_retention();
  return erasure;
}

}  // namespace lakesweep
