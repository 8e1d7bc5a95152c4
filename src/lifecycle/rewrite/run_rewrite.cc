#include "lifecycle/rewrite/run_rewrite.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "lifecycle/rewrite/dry_run.h"
#include "lifecycle/vacuum/deleter.h"

namespace lakesweep {
namespace {

constexpr int kMaxRounds = 25;
// Dropping a file unread costs one line of a commit, so many more of those fit in a batch.
constexpr int64_t kUnreadPerRead = 100;

RewriteGroup DropUnread(const RewritePlan& plan, const FileGroup& files) {
  RewriteGroup group;
  for (const LiveFile& file : files) {
    const int64_t stored = file.stored_rows.value_or(0);
    RewriteGroup::Input& input = group.inputs.emplace_back(
        file.handle, file.size, stored, file.hidden_rows(), stored - file.hidden_rows());
    const auto part = plan.part_of_whole_file.find(file.handle);
    input.rows_by_part.resize(part == plan.part_of_whole_file.end() ? 0 : part->second);
    input.rows_by_part.push_back(input.rows);
  }
  return group;
}

RewriteTask TaskFor(const Table& table, const RewritePlan& plan, const FileGroup& files) {
  const auto may_be_held = [&](const LiveFile& file) {
    return KeepsRows(plan.edit.kind) || plan.may_have_held_rows.contains(file.handle);
  };
  const auto* feed = table.Find<ChangeFeed>();
  return {table.info().layout,
          files,
          plan.edit,
          std::ranges::any_of(files, may_be_held) ? plan.held : nullptr,
          table.DataFolder(files[0].scan),
          feed == nullptr ? std::nullopt : feed->ChangeFolder(files[0].scan)};
}

// Fills `results`, so that the caller knows of finished outputs even if this throws.
void RunGroups(const Table& table, const Context& context, const RewritePlan& plan, bool is_preview,
               std::span<const FileGroup> groups, std::vector<RewriteGroup>& results,
               BadFiles& bad_files, const std::function<void()>& on_result) {
  results.assign(groups.size(), {});
  std::vector<Task> tasks;
  std::vector<size_t> group_of_task;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (plan.GoesUnread(groups[i])) {
      results[i] = DropUnread(plan, groups[i]);
      on_result();
      continue;
    }
    std::get<RewriteTask>(tasks.emplace_back(TaskFor(table, plan, groups[i]))).is_preview =
        is_preview;
    group_of_task.push_back(i);
  }
  context.executor.Run(tasks, [&](size_t task, TaskResult result) {
    if (const auto* error = std::get_if<Error>(&result)) {
      bad_files.emplace(groups[group_of_task[task]][0].handle, *error);
    } else {
      results[group_of_task[task]] = std::get<RewriteGroup>(std::move(result));
      bad_files.insert_range(results[group_of_task[task]].bad_inputs);
    }
    on_result();
  });
}

// One attempt at a plan.
class Round {
 public:
  Round(Table& table, const Context& context, const RewritePlan& plan, StepReport& report)
      : table_(table),
        context_(context),
        plan_(plan),
        report_(report),
        read_handles_(std::from_range, plan.read_handles) {}

  // Returns whether all of it stood. Adds the files that turn out to need no change, or to be bad.
  bool Run(std::unordered_set<std::string>& unaffected, BadFiles& bad_files) {
    std::span<const FileGroup> rest = plan_.groups;
    if (plan_.checks_values_first) {
      BadFiles met_again_below;
      PreviewGroups(table_, context_, plan_, rest.subspan(BatchLength(rest)), &met_again_below);
    }
    while (!rest.empty()) {
      if (table_.info().definition_version != plan_.definition_version) return false;
      context_.RequireTimeForBatch();
      const auto batch = rest.first(BatchLength(rest));
      rest = rest.subspan(batch.size());
      std::vector<RewriteGroup> results = RunTasks(batch, bad_files);
      for (const auto& [files, result] : std::views::zip(batch, results)) {
        if (result.inputs.empty() && files.size() == 1 && !bad_files.contains(files[0].handle))
          unaffected.insert(files[0].handle);
      }
      // A commit with change files must cover every row it deletes with them. Whole files go in
      // a commit of their own, so that their rows are not copied on the way out.
      Commit(batch, results, /*with_change_files=*/false);
      Commit(batch, results, /*with_change_files=*/true);
      if (report_.has_changes()) context_.NoteBatch();
    }
    return contested_.empty();
  }

  // The first file of each group that did not stand.
  const std::vector<Location>& contested() const { return contested_; }

 private:
  size_t BatchLength(std::span<const FileGroup> groups) const {
    int64_t room = context_.settings.batch_files * kUnreadPerRead;
    int64_t bytes = 0;
    size_t length = 0;
    for (; length < groups.size() && room > 0 && bytes < context_.settings.batch_gib << 30;
         ++length) {
      const bool unread = plan_.GoesUnread(groups[length]);
      for (const LiveFile& file : groups[length]) {
        room -= unread ? 1 : kUnreadPerRead;
        bytes += unread ? 0 : file.size;
      }
    }
    return length;
  }

  std::vector<RewriteGroup> RunTasks(std::span<const FileGroup> batch, BadFiles& bad_files) {
    std::vector<RewriteGroup> results;
    try {
      RunGroups(table_, context_, plan_, context_.dry_run != nullptr, batch, results, bad_files,
                [&] { context_.Progress(report_.step, ++groups_done_, plan_.groups.size()); });
    } catch (const Error&) {
      Discard(results);
      throw;
    }
    return results;
  }

  // Takes the results that it commits out of `results`.
  void Commit(std::span<const FileGroup> batch, std::vector<RewriteGroup>& results,
              bool with_change_files) {
    RowChange change{plan_.edit.kind,
                     plan_.definition_version,
                     plan_.description,
                     {},
                     {std::from_range, read_handles_}};
    std::vector<const FileGroup*> sources;
    for (auto&& [files, result] : std::views::zip(batch, results)) {
      if (result.inputs.empty() || result.change_files.empty() == with_change_files) continue;
      if (context_.dry_run != nullptr) context_.dry_run->Commit(table_, change.kind, files, result);
      if (result.inputs.empty()) continue;
      change.groups.push_back(std::exchange(result, {}));
      sources.push_back(&files);
    }
    if (change.groups.empty()) return;

    std::vector<bool> committed(change.groups.size(), true);
    try {
      if (context_.dry_run == nullptr) committed = table_.Commit(change);
    } catch (const Error& error) {
      // After any other failure the commit may have landed, so its files must stay.
      if (error.kind() == ErrorKind::kNoSpace) Discard(change.groups);
      Discard(results);
      throw;
    }
    for (size_t i = 0; i < committed.size(); ++i) {
      if (committed[i]) Count(change.groups[i]);
    }
    for (size_t i = 0; i < committed.size(); ++i) {
      if (committed[i]) continue;
      Discard({&change.groups[i], 1});
      contested_.push_back(sources[i]->front().scan.location);
    }
  }

  void Count(const RewriteGroup& group) {
    for (const RewriteGroup::Input& input : group.inputs) {
      if (input.is_unchanged) continue;
      read_handles_.erase(input.handle);
      report_.rows += input.rows;
      for (const auto& [rule, rows] : std::views::zip(plan_.rule_names, input.rows_by_part))
        report_.rows_by_rule[rule] += rows;
      ++(input.vector ? report_.files_marked : report_.files_removed);
      if (input.leaves_table()) report_.bytes_removed += input.size;
      if (input.is_held) ++report_.files_held;
    }
    if (plan_.on_commit) plan_.on_commit(group);
    for (const WrittenFile& file : group.outputs) {
      ++report_.files_added;
      report_.bytes_added += file.size;
    }
  }

  void Discard(std::span<const RewriteGroup> groups) {
    std::vector<WrittenFile> files;
    for (const RewriteGroup& group : groups) {
      files.append_range(group.outputs);
      files.append_range(group.change_files);
    }
    if (context_.dry_run == nullptr) DiscardOutput(context_, files);
  }

  Table& table_;
  const Context& context_;
  const RewritePlan& plan_;
  StepReport& report_;
  // Without those that we have changed ourselves.
  std::set<std::string> read_handles_;
  size_t groups_done_ = 0;
  std::vector<Location> contested_;
};

// Keeps those of `bad_files` that the plan still has, and takes them out of it.
void SetAside(RewritePlan& plan, BadFiles& bad_files) {
  plan.LeaveOut([&](const LiveFile& file) {
    return plan.bad_files.insert(bad_files.extract(file.handle)).inserted;
  });
  bad_files = std::move(plan.bad_files);
}

// Ends a purge or a compaction. Returns whether that took a commit.
bool RewriteManifests(Table& table, RowChange::Kind kind, const Context& context) {
  const auto small =
      kind == RowChange::Kind::kCompact ? SmallManifests::kJoin : SmallManifests::kKeep;
  auto* snapshots = table.Find<SnapshotMaintenance>();
  if (snapshots == nullptr) return false;
  if (context.dry_run == nullptr) return snapshots->RewriteManifests(small);
  // A commit that removes a file keeps its entry, with its values, for one more snapshot.
  if ((context.dry_run->removed_files() == 0 || small == SmallManifests::kJoin) &&
      !snapshots->NeedsManifestRewrite(small))
    return false;
  context.dry_run->CommitMetadata();
  return true;
}

void SetDate(const Table& table, const Context& context, StepReport& report) {
  // Nobody knows when a hold will end, or when a catalog will do its own maintenance.
  const bool has_date = report.has_changes() && report.files_held == 0 &&
                        table.Allows(Maintenance::kDataCleanup) &&
                        (report.files_marked == 0 || table.Allows(Maintenance::kReorganization));
  report.gone_by =
      has_date ? std::optional(context.clock.Now() + table.file_retention()) : std::nullopt;
}

// Counts them in `report`, and throws for the first.
void RequireNoBadFiles(const BadFiles& files, StepReport& report) {
  if (files.empty()) return;
  report.files_failed = std::ssize(files);
  const Error& first = files.begin()->second;
  // A refusal says itself what to do.
  std::string_view next_step = IsLoss(first) ? " Put a sound copy in its place." : "";
  if (first.kind() == ErrorKind::kFailed) next_step = " Remove that cause, and run it again.";
  throw Error(first.kind(), first.error_class(),
              Format("{} had to be passed over{} {}{}", Count(report.files_failed, "file"),
                     files.size() > 1 ? ". The first:" : ".", first.what(), next_step));
}

}  // namespace

void RunRewrite(Table& table, const Context& context, const std::function<RewritePlan()>& plan,
                StepReport& report) {
  std::unordered_set<std::string> unaffected;
  BadFiles bad_files;
  std::vector<Location> contested;
  int64_t definition_version = -1;
  for (int attempt = 0; attempt < kMaxRounds; ++attempt) {
    const int64_t planned_at = table.info().version;
    RewritePlan planned;
    try {
      planned = plan();
    } catch (const Error& error) {
      // Planning may read files, which a concurrent pass can have replaced and vacuumed.
      if (error.kind() == ErrorKind::kNotFound) table.Refresh();
      if (table.info().version == planned_at) throw;
      continue;
    }
    if (std::exchange(definition_version, planned.definition_version) !=
        planned.definition_version) {
      unaffected.clear();
      bad_files.clear();
    }
    planned.LeaveOut([&](const LiveFile& file) { return unaffected.contains(file.handle); });
    const BadFiles known = bad_files;
    SetAside(planned, bad_files);
    Round round(table, context, planned, report);
    const bool stood = round.Run(unaffected, bad_files);
    SetDate(table, context, report);
    contested = round.contested();
    if (!stood) continue;
    // A missing file is bad only if the newest version has it too.
    if (std::ranges::any_of(bad_files, [&](const auto& file) {
          return file.second.kind() == ErrorKind::kNotFound && !known.contains(file.first);
        })) {
      table.Refresh();
      continue;
    }
    if (KeepsRows(planned.edit.kind) && RewriteManifests(table, planned.edit.kind, context))
      report.rewrote_manifests = true;
    SetDate(table, context, report);
    return RequireNoBadFiles(bad_files, report);
  }
  report.files_failed = std::ssize(contested);
  throw Retryable("DELTA_CONCURRENT_DELETE_READ",
                  "Other writers changed {} {} times in a row. Try again when they are quiet.",
                  contested.empty() ? "the table" : Format("the rows of {}", contested.front()),
                  kMaxRounds);
}

std::vector<int64_t> CountByPart(const Table& table, const Context& context,
                                 const RewritePlan& plan, std::span<const FileGroup> groups,
                                 BadFiles* bad_files) {
  std::vector<int64_t> counts(plan.edit.parts.size());
  for (const RewriteGroup& group : PreviewGroups(table, context, plan, groups, bad_files)) {
    for (const RewriteGroup::Input& input : group.inputs) {
      for (auto&& [count, rows] : std::views::zip(counts, input.rows_by_part)) count += rows;
    }
  }
  return counts;
}

std::vector<RewriteGroup> PreviewGroups(const Table& table, const Context& context,
                                        const RewritePlan& plan, std::span<const FileGroup> groups,
                                        BadFiles* bad_files) {
  std::vector<RewriteGroup> results;
  BadFiles unwanted;
  size_t done = 0;
  RunGroups(table, context, plan, /*is_preview=*/true, groups, results,
            bad_files == nullptr ? unwanted : *bad_files,
            [&] { context.Progress("Counting", ++done, groups.size()); });
  if (!unwanted.empty()) throw Error(unwanted.begin()->second);
  return results;
}

}  // namespace lakesweep
