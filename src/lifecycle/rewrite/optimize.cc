#include "lifecycle/rewrite/optimize.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "expr/parser.h"
#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule.h"
#include "table/maintenance.h"

namespace lakesweep {
namespace {

// A group is committed whole, so this bounds the size of a commit.
constexpr size_t kMostFilesInGroup = 10'000;

// The first field that a rule's time reads and that varies within a partition.
std::vector<const Field*> TimeFieldOf(const Table& table, const Context& context) {
  const TableInfo& info = table.info();
  for (const StoredRule& rule : ReadStoredRules(PropertiesInForce(table, context))) {
    for (const ColumnPath& path : expr::NamedPaths(expr::Parse(rule.clause.time))) {
      auto fields = FindPath(info.layout->schema, path);
      if (fields.size() == path.size() && fields.back()->children.empty() &&
          !std::ranges::contains(info.partition_columns, fields[0]->name))
        return fields;
    }
  }
  return {};
}

bool HasDeletes(const LiveFile& file) {
  return file.scan.deletes || !file.scan.delete_files.empty();
}

RewritePlan PlanCompaction(const Table& table, const OptimizeRequest& request,
                           const Context& context, OptimizeMetrics& metrics) {
  RequireAllowed(table, Maintenance::kReorganization);
  std::vector<LiveFile> files = table.SelectFiles(
      {.for_rewrite = true, .for_compaction = true, .order_by = TimeFieldOf(table, context)});
  if (context.dry_run != nullptr) context.dry_run->UpdateLive(files);
  if (request.wants) std::erase_if(files, std::not_fn(request.wants));
  metrics.files_considered = std::max(metrics.files_considered, std::ssize(files));

  // Otherwise each night's few rows would have a nearly full file copied again.
  const int64_t target = table.target_file_size();
  const auto is_due = [&](const LiveFile& file) {
    return request.applies_all_deletes && HasDeletes(file);
  };
  std::erase_if(files, [&](const LiveFile& file) {
    return file.placement->is_clustered || file.scan.format != "PARQUET" ||
           (file.size >= target / 4 * 3 && !is_due(file));
  });
  std::ranges::stable_sort(files, {}, [](const LiveFile& file) {
    return std::tie(file.placement->partition, file.placement->lowest, file.placement->arrival);
  });
  RewritePlan plan{.definition_version = table.info().definition_version,
                   .description = request.description,
                   .edit = {RowChange::Kind::kCompact}};
  int64_t room = 0;
  for (LiveFile& file : files) {
    if (plan.groups.empty() || file.size > room || plan.groups.back().size() == kMostFilesInGroup ||
        plan.groups.back()[0].placement->partition != file.placement->partition) {
      plan.groups.emplace_back();
      room = target;
    }
    room -= file.size;
    plan.groups.back().push_back(std::move(file));
  }
  std::erase_if(plan.groups,
                [&](const FileGroup& group) { return group.size() == 1 && !is_due(group[0]); });
  table.Require(plan.groups.empty() ? Access::kVacuum : Access::kPurge);
  if (!plan.groups.empty()) plan.held = CompileHolds(table, context);
  return plan;
}

}  // namespace

OptimizeMetrics Optimize(Table& table, const OptimizeRequest& request, const Context& context,
                         StepReport& report) {
  OptimizeMetrics metrics;
  std::set<std::string> partitions;
  std::unordered_map<std::string, std::shared_ptr<const Placement>> placements;
  const auto plan = [&] {
    RewritePlan planned = PlanCompaction(table, request, context, metrics);
    for (const LiveFile& file : planned.groups | std::views::join)
      placements[file.handle] = file.placement;
    planned.on_commit = [&](const RewriteGroup& group) {
      metrics.sizes_added.append_range(group.outputs | std::views::transform(&WrittenFile::size));
      metrics.sizes_removed.append_range(group.inputs |
                                         std::views::transform(&RewriteGroup::Input::size));
      metrics.files_with_deletes +=
          std::ranges::count_if(group.inputs, &RewriteGroup::Input::hidden_rows);
      partitions.insert(placements.at(group.inputs.at(0).handle)->partition);
    };
    return planned;
  };
  // Tiny files are mostly overhead, so their outputs can be small enough to be joined in turn. The
  // limit keeps a busy writer from drawing this out.
  constexpr int kMostRounds = 4;
  for (int round = 0; round < kMostRounds; ++round) {
    const int64_t before = report.files_removed;
    RunRewrite(table, context, plan, report);
    if (context.dry_run != nullptr || report.files_removed == before) break;
  }
  metrics.partitions = std::ssize(partitions);
  return metrics;
}

}  // namespace lakesweep
