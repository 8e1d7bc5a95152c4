#include "catalog/table_folders.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "table/ledger.h"

namespace lakesweep {
namespace {

bool LooksLikeTable(ObjectStore& store, const Location& folder,
                    const std::vector<ObjectInfo>& entries) {
  const auto has = [&](std::string_view name) {
    return std::ranges::contains(entries, name, &ObjectInfo::key);
  };
  return has("_delta_log") ||
         (has("metadata") && std::ranges::any_of(store.ListFolder(folder.Child("metadata")),
                                                 [](const ObjectInfo& file) {
                                                   return file.key.contains(".metadata.json");
                                                 }));
}

}  // namespace

std::vector<Location> FindTableFolders(ObjectStore& store, const Location& root) {
  std::vector<Location> tables;
  std::mutex finding;
  for (std::vector<Location> level = {root}; !level.empty();) {
    std::vector<Location> below;
    ParallelFor(level.size(), store.traits(root).concurrency, [&](size_t i) {
      const std::vector<ObjectInfo> entries = store.ListFolder(level[i]);
      const bool is_table = LooksLikeTable(store, level[i], entries);
      const std::scoped_lock lock(finding);
      if (is_table) return tables.push_back(level[i]);
      for (const ObjectInfo& entry : entries) {
        if (entry.kind == ObjectKind::kFolder && !HiddenNames().Hides(entry.key))
          below.push_back(level[i].Child(entry.key));
      }
    });
    level = std::move(below);
  }
  std::ranges::sort(tables);
  return tables;
}

}  // namespace lakesweep
