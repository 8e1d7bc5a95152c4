#include "iceberg/maintenance/covering_lists.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/parallel.h"
#include "base/text.h"

namespace lakesweep::iceberg {
namespace {

// Oldest first. Each but the first is an append to the one before it.
using AppendRun = std::span<const Snapshot* const>;

bool HasAllAdded(AppendRun run, const std::vector<const ManifestFile*>& last_list) {
  std::unordered_map<int64_t, int64_t> added;
  for (const Snapshot* one : run.subspan(1)) added[one->id] = 0;
  for (const ManifestFile* file : last_list) {
    const auto count = added.find(file->snapshot_id);
    if (count == added.end()) continue;
    // Such a manifest has replaced others.
    if (!file->counts || file->counts->existing.files + file->counts->deleted.files > 0)
      return false;
    count->second += file->counts->added.files;
  }
  return std::ranges::all_of(run.subspan(1), [&](const Snapshot* one) {
    const int64_t files = added.at(one->id);
    return files > 0 &&
           FindProperty(one->summary, "added-data-files").and_then(ParseNumber<int64_t>) == files;
  });
}

}  // namespace

void ReadCoveringLists(const Metadata& table, std::span<const int64_t> snapshots, int threads,
                       const ListReader& read) {
  std::vector<const Snapshot*> ordered;
  for (const int64_t id : snapshots) ordered.push_back(&table.snapshots.at(id));
  std::ranges::sort(ordered, {}, &Snapshot::time);
  std::vector<AppendRun> runs;
  for (const auto run :
       ordered | std::views::chunk_by([](const Snapshot* one, const Snapshot* next) {
         return next->parent == one->id && FindProperty(next->summary, "operation") == "append";
       }))
    runs.emplace_back(run);
  while (!runs.empty()) {
    std::vector<uint8_t> is_covered(runs.size());
    ParallelFor(runs.size(), threads, [&](size_t i) {
      const auto* first = read(runs[i].front()->id);
      const auto* last = read(runs[i].back()->id);
      is_covered[i] = runs[i].size() <= 2 ||
                              (first != nullptr && last != nullptr && HasAllAdded(runs[i], *last))
                          ? 1
                          : 0;
    });
    std::vector<AppendRun> halves;
    for (const auto& [run, covered] : std::views::zip(runs, is_covered)) {
      if (covered == 0)
        halves.insert(halves.end(), {run.first(run.size() / 2), run.subspan(run.size() / 2)});
    }
    runs = std::move(halves);
  }
}

}  // namespace lakesweep::iceberg
