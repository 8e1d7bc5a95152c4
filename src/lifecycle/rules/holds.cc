#include "lifecycle/rules/holds.h"

#include <ranges>
#include <set>

#include "base/text.h"
#include "expr/parser.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/rules/rule.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/vacuum/non_live_files.h"

namespace lakesweep {
namespace {

std::shared_ptr<const Predicate> CompileAny(const Holds& holds, const Schema& schema,
                                            const Context& context) try {
  const std::vector<std::string> conditions(std::from_range, holds | std::views::values);
  if (conditions.empty()) return nullptr;
  return std::make_shared<Predicate>(std::ranges::contains(conditions, kWholeTable)
                                         ? Predicate::Always()
                                         : context.compile_holds(conditions, schema));
} catch (const Error& error) {
  throw Refused("HOLD_NOT_APPLICABLE",
                "Cannot tell which rows are under {}, so none may go. {} Set a hold that fits the "
                "columns, then drop this one.",
                DescribeHolds(holds), error.what());
}

// Those that have a live row under a hold.
std::vector<LiveFile> SelectHeldFiles(const Table& table, const Context& context) {
  const auto any_held = CompileHolds(table, context);
  if (!any_held) return {};
  RewritePlan plan{.edit = {.parts = {{any_held}}}};
  plan.AddFiles(table.SelectFiles({.predicate = any_held.get()}));
  std::vector<LiveFile> held;
  for (const auto& [files, result] :
       std::views::zip(plan.groups, PreviewGroups(table, context, plan, plan.groups))) {
    if (!result.inputs.empty()) held.append_range(files);
  }
  return held;
}

}  // namespace

std::string DescribeHolds(const Holds& holds) {
  return RulesAndHolds{.holds = holds}.DescribeNames();
}

bool MayRead(const std::string& condition, const ColumnPath& path) try {
  return std::ranges::any_of(
      expr::NamedPaths(expr::Parse(Tokenize(condition))), [&](const ColumnPath& read) {
        // A hold may call its table `target`.
        return Overlap(read, path) || (read.size() > 1 && EqualsIgnoreCase(read[0], "target") &&
                                       Overlap({read.begin() + 1, read.end()}, path));
      });
} catch (const Error&) {
  return Lower(condition).contains(Lower(path[0]));
}

Holds HoldsInForce(const Table& table, const Context& context) {
  Holds holds = ReadHolds(PropertiesInForce(table, context));
  for (const auto& [name, where] : ReadVanished(table, context.store).holds) {
    // Another engine has changed its condition. Both bind.
    if (!holds.emplace(name, where).second) holds.emplace(name + " (earlier)", where);
  }
  return holds;
}

std::shared_ptr<const Predicate> CompileHolds(const Table& table, const Context& context) {
  return CompileAny(HoldsInForce(table, context), table.info().layout->schema, context);
}

void SpareHeldFiles(const Table& table, const Context& context, VacuumPlan& plan) {
  const auto held = plan.files == 0 ? nullptr : CompileHolds(table, context);
  if (!held) return;
  std::vector<std::pair<Location, GarbageList*>> folders = {{table.info().root, &plan.garbage}};
  for (auto& [folder, files] : plan.garbage_elsewhere) folders.emplace_back(folder, &files);

  std::vector<NonLiveFile> non_live;
  for (const auto& [folder, files] : folders) {
    for (const ObjectInfo& file : files->objects()) {
      const Location location = folder.Child(file.key);
      // An inventory's sizes are not to be trusted.
      if (file.kind != ObjectKind::kFile ||
          ContentOf(table, location, plan.mode == VacuumMode::kInventory ? 1 : file.size) !=
              FileContent::kRows)
        continue;
      if (file.versions.empty()) non_live.push_back({location});
      for (const ObjectVersion& version : file.versions) {
        if (!version.is_delete_marker) non_live.push_back({location, version.id});
      }
    }
  }
  const auto results =
      held->is_always()
          ? std::vector(non_live.size(), InspectResult{.is_held = true})
          : InspectNonLiveFiles(table, context, InspectTaskFor(table, {}, held), non_live);
  std::set<Location> kept;
  for (const auto& [candidate, result] : std::views::zip(non_live, results)) {
    if (result.is_held || !result.problem.empty()) kept.insert(candidate.location);
  }

  for (const auto& [folder, files] : folders) {
    files->EraseIf([&](const ObjectInfo& file) {
      if (!kept.contains(folder.Child(file.key))) return false;
      --plan.files;
      plan.bytes -= file.size;
      ++plan.files_held;
      return true;
    });
  }
}

void RequireHeldRowsIn(const Table& earlier, const Table& current, const Context& context) {
  const std::vector<LiveFile> held = SelectHeldFiles(current, context);
  if (held.empty()) return;
  std::set<std::string> same;
  std::set<Location> whole;
  for (const LiveFile& file : earlier.SelectFiles({})) {
    same.insert(file.handle);
    if (!file.scan.deletes && file.scan.delete_files.empty() && !file.scan.problem)
      whole.insert(file.scan.location);
  }
  const auto stays = [&](const LiveFile& file) {
    return same.contains(file.handle) || whole.contains(file.scan.location);
  };
  if (std::ranges::all_of(held, stays)) return;
  throw Refused("ROWS_ON_HOLD",
                "That version lacks a file with rows under {}. Copy rows back with INSERT … SELECT "
                "… VERSION AS OF instead.",
                DescribeHolds(HoldsInForce(current, context)));
}

}  // namespace lakesweep
