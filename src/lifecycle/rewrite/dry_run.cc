#include "lifecycle/rewrite/dry_run.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace lakesweep {

void DryRun::Commit(const Table& table, RowChange::Kind kind, std::span<const LiveFile> files,
                    RewriteGroup& group) {
  if (kind == RowChange::Kind::kCompact && group.inputs.size() == 1) {
    // Alone, it has only its deleted rows to lose, and an earlier step has taken those.
    const auto changed = changed_.find(group.inputs[0].handle);
    if (changed != changed_.end() && changed->second && changed->second->rewritten_size) group = {};
  }
  std::unordered_map<std::string_view, const LiveFile*> by_handle;
  for (const LiveFile& file : files) by_handle[file.handle] = &file;
  for (RewriteGroup::Input& input : group.inputs) {
    if (input.is_unchanged) continue;
    has_commits_ = true;
    const LiveFile& file = *by_handle.at(input.handle);
    std::optional<Remainder>& left = changed_[input.handle];
    const auto rewritten_size = left ? left->rewritten_size : std::nullopt;
    input.size = rewritten_size.value_or(input.size);
    // That output has only live rows.
    input.is_held = input.is_held && !rewritten_size;
    if (rewritten_size && KeepsRows(kind)) input.rows = 0;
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
    if (changed->second && file.placement)
      file.size = changed->second->rewritten_size.value_or(file.size);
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
