#include "lifecycle/vacuum_sources.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"

namespace lakesweep {
namespace {

// Inventories hold raw names, but a tool that takes "URI" at its word encodes them.
std::optional<std::string> KeyOf(const std::string& path, const Location& root,
                                 ObjectStore& store) {
  if (!path.starts_with('/') && !path.contains(":/")) return std::nullopt;
  Location location = Location::Parse(path);
  if (!location.store().empty() && location.store() != root.store()) return std::nullopt;
  if (path.contains('%') && !store.Stat(location)) location = root.ResolveUri(path);
  if (!location.RelativeTo(root))
    location = store.Canonical(location.Parent()).Child(location.name());
  if (location == root) return "";
  return location.RelativeTo(root).transform([](auto key) { return std::string(key); });
}

}  // namespace

void ListTable(const Table& table, const Context& context,
               const std::function<void(ObjectInfo)>& report) {
  const Location root = table.info().root;
  const HiddenNames hidden = table.hidden_names();
  std::vector<ObjectInfo> folders;
  std::vector<Task> tasks;
  context.store.List(root, {}, [&](ObjectInfo entry) {
    if (entry.kind != ObjectKind::kFolder || hidden.Hides(entry.key))
      return report(std::move(entry));
    // Names that are hidden without a `_` or `.` are another table's markers when further down.
    tasks.emplace_back(ListTask{root.Child(entry.key), {hidden.visible_prefixes}});
    folders.push_back(std::move(entry));
  });
  size_t done = 0;
  context.executor.Run(tasks, [&](size_t task, TaskResult result) {
    auto& entries = std::get<ListResult>(result);
    ObjectInfo& folder = folders[task];
    if (entries.empty()) folder.kind = ObjectKind::kEmptyFolder;
    for (ObjectInfo& entry : entries) {
      entry.key.insert(0, folder.key + "/");
      report(std::move(entry));
    }
    report(std::move(folder));
    context.reporter.Progress("Listing", ++done, tasks.size());
  });
}

std::vector<ObjectInfo> ReadInventory(const std::vector<InventoryRow>& rows, const Location& root,
                                      const Context& context) {
  std::map<std::string, ObjectInfo> objects;
  int64_t outside = 0;
  for (const InventoryRow& row : rows) {
    const auto key = KeyOf(row.path, root, context.store);
    outside += key ? 0 : 1;
    if (!key || key->empty()) continue;
    const ObjectKind kind = row.is_folder ? ObjectKind::kEmptyFolder : ObjectKind::kFile;
    ObjectInfo& object =
        objects.try_emplace(*key, *key, kind, row.is_folder ? 0 : row.length, row.modified)
            .first->second;
    object.modified = std::max(object.modified, row.modified);
  }
  for (auto& [key, object] : objects) {
    const auto next = objects.lower_bound(key + "/");
    const bool has_entries = next != objects.end() && next->first.starts_with(key + "/");
    if (has_entries) object.kind = ObjectKind::kFolder;
  }
  if (outside > 0) {
    context.reporter.Warn(std::format("Ignored {} of the inventory: not a full path below {}.",
                                      Count(outside, "row"), root));
  }
  return objects | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace lakesweep
