#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lifecycle/rewrite/rewrite_plan.h"
#include "lifecycle/step_report.h"

namespace lakesweep {

// Carries out a plan: a task for each group, and then bounded commits. After a concurrent commit
// has invalidated part of it, `plan` is called again on the newer table. It throws for a bad file
// only after serving the others. A dry run takes the same path; see Context::dry_run.
void RunRewrite(Table& table, const Context& context, const std::function<RewritePlan()>& plan,
                StepReport& report);

// What the plan would make of each of `groups`. Writes nothing. A group that cannot be read is
// added to `bad_files`, and without those it throws.
std::vector<RewriteGroup> PreviewGroups(const Table& table, const Context& context,
                                        const RewritePlan& plan, std::span<const FileGroup> groups,
                                        BadFiles* bad_files = nullptr);

// The rows that each part of the plan's edit would take from them, in the same way.
std::vector<int64_t> CountByPart(const Table& table, const Context& context,
                                 const RewritePlan& plan, std::span<const FileGroup> groups,
                                 BadFiles* bad_files = nullptr);

}  // namespace lakesweep
