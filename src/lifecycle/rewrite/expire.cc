#include "lifecycle/rewrite/expire.h"

#include <algorithm>

#include "base/text.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

int64_t CountAll(const Table& table, const Context& context, const RewritePlan& plan,
                 std::span<const FileGroup> groups, BadFiles* bad_files = nullptr) {
  int64_t rows = 0;
  for (const RewriteGroup& group : PreviewGroups(table, context, plan, groups, bad_files)) {
    for (const RewriteGroup::Input& input : group.inputs) rows += input.rows;
  }
  return rows;
}

void RequireWithinLimit(const Table& table, const Context& context, RewritePlan& plan) {
  const auto limit = FractionProperty(table.info().properties, property::kMaxDeleteFraction);
  if (!limit || plan.groups.empty()) return;
  const int64_t expired = CountAll(table, context, plan, plan.groups, &plan.bad_files);
  // Rows that were not counted must not go.
  plan.LeaveOut([&](const LiveFile& file) { return plan.bad_files.contains(file.handle); });
  RewritePlan everything{.edit = {std::make_shared<Predicate>(Predicate::Always())}};
  everything.AddFiles(table.SelectFiles({}));
  const int64_t total =
      CountAll(table, context, everything, everything.groups, &everything.bad_files);
  if (expired == 0 || static_cast<double>(expired) / static_cast<double>(total) <= *limit) return;
  throw Refused("AUTO_TTL_MAX_DELETE_FRACTION_EXCEEDED",
                "The policy would delete {} of {}, more than {} ({}) allows. Check the policy; if "
                "it is right, raise or unset that property.",
                expired, Count(total, "row"), property::kMaxDeleteFraction, *limit);
}

RewritePlan PlanUnchecked(const Table& table, const Context& context, Instant now) {
  const TableInfo& info = table.info();
  const auto policy = Policy::Read(info);
  if (!policy) return {.definition_version = info.definition_version};
  return PlanDelete(
      table, context, policy->ExpiredAt(now),
      Format("({} < current_timestamp() - INTERVAL {} DAYS)", policy->column.name, policy->days),
      ZonelessTime::kLatestAnywhere);
}

}  // namespace

RewritePlan PlanExpiry(const Table& table, const Context& context, Instant now) {
  RewritePlan plan = PlanUnchecked(table, context, now);
  RequireWithinLimit(table, context, plan);
  return plan;
}

int64_t EstimateExpiredRows(const Table& table, const Context& context, Instant now) {
  constexpr size_t kSampleFiles = 32;
  const RewritePlan plan = PlanUnchecked(table, context, now);
  std::vector<FileGroup> known;
  std::vector<const FileGroup*> open;
  for (const FileGroup& group : plan.groups) {
    if (group[0].match == Match::kAll && group[0].stored_rows) {
      known.push_back(group);
    } else {
      open.push_back(&group);
    }
  }
  const int64_t certain = CountAll(table, context, plan, known);
  if (open.empty()) return certain;
  const size_t sampled = std::min(open.size(), kSampleFiles);
  std::vector<FileGroup> sample;
  sample.reserve(sampled);
  for (size_t i = 0; i < sampled; ++i) sample.push_back(*open[i * open.size() / sampled]);
  return certain + (CountAll(table, context, plan, sample) * std::ssize(open) / std::ssize(sample));
}

}  // namespace lakesweep
