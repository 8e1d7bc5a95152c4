#include "lifecycle/erasure/erase.h"

#include <algorithm>
#include <ranges>

#include "lifecycle/clock_skew.h"
#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/vacuum/clones.h"
#include "lifecycle/vacuum/non_live_files.h"

namespace lakesweep {
namespace {

RewritePlan PlanErasure(const Table& table, RequestList& requests, const Context& context,
                        Erasure& erasure, std::set<Location>& changed) {
  // Bound anew, since another writer may have changed the columns since the last attempt.
  const auto subjects = std::make_shared<Subjects>(requests, table);
  RewritePlan plan = PlanEdit(table, context, {.parts = {{subjects->rows()}}, .tells_keys = true},
                              ZonelessTime::kUtc);
  plan.description =
      Format("erasure requests by {}", Redact(Tokenize(Join(subjects->columns(), ", "))));
  std::unordered_map<std::string, Location> locations;
  for (const LiveFile& file : plan.groups | std::views::join)
    locations[file.handle] = file.scan.location;
  plan.on_commit = [subjects, locations = std::move(locations), &erasure,
                    &changed](const RewriteGroup& group) {
    for (const RewriteGroup::Input& file : group.inputs) {
      changed.insert(locations.at(file.handle));
      for (const auto& [request, rows] : subjects->CountRows(file.keys)) {
        Erasure::Share& share = erasure.shares[request];
        share.rows += rows;
        share.is_in_held_file = share.is_in_held_file || file.is_held;
      }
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

bool IsAnyPinned(const Table& table, const Context& context, const std::set<Location>& files) {
  if (files.empty()) return false;
  const Location& root = table.info().root;
  const auto needed_by_clones = ReadClonesNeeds(root, context);
  const FileLedger ledger =
      table.Find<SnapshotMaintenance>() == nullptr
          ? FileLedger()
          : table.ReadWholeLedger(context.clock.Now() - table.file_retention());
  return ledger.refusal || std::ranges::any_of(files, [&](const Location& file) {
           const LedgerEntry* known = ledger.files.Find(file.RelativeTo(root).value_or(""));
           return needed_by_clones.contains(std::string(file.name())) ||
                  (known != nullptr && known->state == LedgerEntry::State::kKept);
         });
}

}  // namespace

Erasure Erase(Table& table, RequestList& requests, PassMode mode, const Context& context,
              std::optional<Properties> assumed) {
  DryRun dry_run(std::move(assumed));
  Context own = context;
  if (mode == PassMode::kDryRun) own.dry_run = &dry_run;
  Erasure erasure;
  std::set<Location> changed;
  erasure.steps.push_back(RunStep(table, own, kEraseStep, [&](StepReport& report) {
    if (mode == PassMode::kExecute) RequireSoundClock(table, own);
    RunRewrite(
        table, own, [&] { return PlanErasure(table, requests, own, erasure, changed); }, report);
  }));
  if (!LetsPassGoOn(erasure.steps.back())) return erasure;
  erasure.steps.push_back(RunStep(table, own, kPurgeStep, [&](StepReport& report) {
    if (!SkipsUnlessAllowed(table, Maintenance::kReorganization, report))
      RunRewrite(
          table, own, [&] { return PlanPurge(table, own, PurgeScope::kHiddenRows); }, report);
    CountHeld(table, requests, own, erasure);
    erasure.is_pinned = report.skipped || !table.Allows(Maintenance::kDataCleanup) ||
                        (mode == PassMode::kExecute && IsAnyPinned(table, own, changed));
  }));
  if (std::ranges::none_of(erasure.steps,
                           [](const StepReport& step) { return step.error.has_value(); }))
    erasure.gone_by = context.clock.Now() + table.file_retention();
  return erasure;
}

}  // namespace lakesweep
