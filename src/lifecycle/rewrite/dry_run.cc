#include "lifecycle/rewrite/dry_run.h"

#include <algorithm>
#include <ranges>

namespace lakesweep {

void DryRun::Commit(const Table& table, std::span<const LiveFile> files,
                    const RewriteGroup& group) {
  for (const RewriteGroup::Input& input : group.inputs) {
    if (input.is_unchanged) continue;
    has_commits_ = true;
    const LiveFile& file = *std::ranges::find(files, input.handle, &LiveFile::handle);
    std::optional<LiveFile>& changed = changed_[input.handle];
    if (input.vector) {
      changed.emplace(file).scan.deletes = {.bytes = input.vector->Serialize(),
                                            .cardinality = input.vector->size()};
      continue;
    }
    changed.reset();
    ++removed_files_;
    if (input.stores_held_rows || !file.scan.location.RelativeTo(table.info().root)) continue;
    ++released_files_;
    released_bytes_ += input.size;
  }
}

void DryRun::Update(std::vector<LiveFile>& with_deletes) const {
  std::erase_if(with_deletes, [&](const LiveFile& file) { return changed_.contains(file.handle); });
  for (const auto& marked : changed_ | std::views::values) {
    if (marked) with_deletes.push_back(*marked);
  }
}

}  // namespace lakesweep
