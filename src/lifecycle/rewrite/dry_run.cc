#include "lifecycle/rewrite/dry_run.h"

#include <algorithm>
#include <ranges>

namespace lakesweep {

void DryRun::Commit(const Table& table, std::span<const LiveFile> files, RewriteGroup& group) {
  for (RewriteGroup::Input& input : group.inputs) {
    if (input.is_unchanged) continue;
    has_commits_ = true;
    const LiveFile& file = *std::ranges::find(files, input.handle, &LiveFile::handle);
    std::optional<Remainder>& left = changed_[input.handle];
    const auto rewritten_size = left ? left->rewritten_size : std::nullopt;
    input.size = rewritten_size.value_or(input.size);
    // That output has only live rows.
    input.is_held = input.is_held && !rewritten_size;
    left.reset();
    if (const auto& gone = input.vector ? input.vector : input.omitted) {
      left = {file};
      left->file.scan.deletes = {.bytes = gone->Serialize(), .cardinality = gone->size()};
      if (input.omitted) left->rewritten_size = group.outputs.at(0).size;
    }
    if (!input.leaves_table()) continue;
    ++removed_files_;
    if (input.is_held || !(rewritten_size || file.scan.location.RelativeTo(table.info().root)))
      continue;
    ++released_files_;
    released_bytes_ += input.size;
  }
}

void DryRun::UpdateLive(std::vector<LiveFile>& files) const {
  std::erase_if(files, [&](LiveFile& file) {
    const auto changed = changed_.find(file.handle);
    if (changed == changed_.end()) return false;
    if (changed->second) file.scan.deletes = changed->second->file.scan.deletes;
    return !changed->second;
  });
}

void DryRun::UpdateWithDeletes(std::vector<LiveFile>& files) const {
  std::erase_if(files, [&](const LiveFile& file) { return changed_.contains(file.handle); });
  for (const auto& left : changed_ | std::views::values) {
    if (left && !left->rewritten_size) files.push_back(left->file);
  }
}

}  // namespace lakesweep
