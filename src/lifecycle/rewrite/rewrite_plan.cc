#include "lifecycle/rewrite/rewrite_plan.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/rules/holds.h"
#include "table/maintenance.h"

namespace lakesweep {
namespace {

void SpareHeldRows(const Table& table, RewritePlan& plan) {
  std::unordered_map<std::string, LiveFile> held;
  for (LiveFile& file : table.SelectFiles({.predicate = plan.held.get()})) {
    plan.may_have_held_rows.insert(file.handle);
    held[std::string(file.handle)] = std::move(file);
  }
  plan.LeaveOut([&](const LiveFile& file) {
    const auto found = held.find(file.handle);
    // Expiry may read a zoneless partition value as another time than the hold does.
    return found != held.end() && (found->second.match == Match::kAll ||
                                   found->second.scan.constants != file.scan.constants);
  });
}

}  // namespace

void RewritePlan::AddFiles(std::vector<LiveFile> files) {
  groups.reserve(groups.size() + files.size());
  for (LiveFile& file : files) groups.emplace_back().push_back(std::move(file));
}

void RewritePlan::LeaveOut(const std::function<bool(const LiveFile&)>& test) {
  for (FileGroup& group : groups) std::erase_if(group, test);
  std::erase_if(groups, std::mem_fn(&FileGroup::empty));
}

bool RewritePlan::GoesUnread(const FileGroup& group) const {
  return edit.kind == RowChange::Kind::kDelete && !edit.tells_keys &&
         std::ranges::all_of(group, [&](const LiveFile& file) {
           return file.match == Match::kAll && file.stored_rows > file.hidden_rows() &&
                  file.scan.delete_files.empty() && !file.scan.problem &&
                  !may_have_held_rows.contains(file.handle);
         });
}

RewritePlan SelectForEdit(const Table& table, const Context& context, RowEdit edit,
                          ZonelessTime zoneless) {
  RewritePlan plan{.definition_version = table.info().definition_version, .edit = std::move(edit)};
  std::vector<LiveFile> files;
  for (const auto& [index, part] : std::views::enumerate(plan.edit.parts)) {
    const ptrdiff_t known = std::ssize(files);
    // Each selection is sorted by handle.
    for (LiveFile& file : table.SelectFiles(
             {.predicate = part.rows.get(), .zoneless = zoneless, .for_rewrite = true})) {
      const auto same = std::ranges::lower_bound(files.begin(), files.begin() + known, file.handle,
                                                 {}, &LiveFile::handle);
      const bool is_known = same != files.begin() + known && same->handle == file.handle;
      if (is_known && same->match == Match::kAll) continue;
      if (index > 0 && file.match == Match::kAll) plan.part_of_whole_file[file.handle] = index;
      (is_known ? *same : files.emplace_back()) = std::move(file);
    }
    std::ranges::inplace_merge(files, files.begin() + known, {}, &LiveFile::handle);
  }
  if (context.dry_run != nullptr) context.dry_run->UpdateLive(files);
  plan.AddFiles(std::move(files));
  return plan;
}

RewritePlan PlanEdit(const Table& table, const Context& context, RowEdit edit,
                     ZonelessTime zoneless) {
  table.Require(Access::kDelete);
  edit.by_vector = table.deletes_by_vector();
  RewritePlan plan = SelectForEdit(table, context, std::move(edit), zoneless);
  if (!plan.groups.empty()) plan.held = CompileHolds(table, context);
  if (plan.held) SpareHeldRows(table, plan);
  return plan;
}

RewritePlan PlanPurge(const Table& table, const Context& context, PurgeScope scope) {
  RequireAllowed(table, Maintenance::kReorganization);
  const bool every_file =
      scope == PurgeScope::kDroppedColumnsToo && table.info().layout->can_drop_columns;
  std::vector<LiveFile> files =
      table.SelectFiles({.only_with_deletes = !every_file, .for_rewrite = true});
  if (context.dry_run != nullptr) context.dry_run->UpdateWithDeletes(files);
  RewritePlan plan{.definition_version = table.info().definition_version,
                   .edit = {RowChange::Kind::kPurge}};
  plan.AddFiles(std::move(files));
  // With nothing to commit, it is enough that the table is understood.
  table.Require(plan.groups.empty() ? Access::kVacuum : Access::kPurge);
  if (!plan.groups.empty()) plan.held = CompileHolds(table, context);
  return plan;
}

}  // namespace lakesweep
