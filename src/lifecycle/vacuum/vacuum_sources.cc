#include "lifecycle/vacuum/vacuum_sources.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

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

// Returns the longest name prefixes that cover `folders` in at most `limit` listings, or else their
// first characters.
std::set<std::string> CoveringPrefixes(const std::map<std::string, ObjectInfo>& folders,
                                       size_t limit) {
  std::set<std::string> best;
  for (size_t length = 1;; ++length) {
    std::set<std::string> prefixes;
    bool can_grow = false;
    for (const auto& [name, folder] : folders) {
      size_t end = std::min(length, name.size());
      // A request must not end inside a UTF-8 character.
      while (end < name.size() && (name[end] & 0xC0) == 0x80) ++end;
      can_grow = can_grow || end < name.size();
      // Names come sorted, so a prefix that covers this one is the last.
      if (prefixes.empty() || !name.starts_with(*prefixes.rbegin()))
        prefixes.insert(name.substr(0, end));
    }
    if (prefixes.size() > limit && !best.empty()) return best;
    best = std::move(prefixes);
    if (!can_grow) return best;
  }
}

}  // namespace

void ListTable(const Location& root, const HiddenNames& hidden, const Context& context,
               bool with_versions, const std::function<void(ObjectInfo)>& report) {
  std::map<std::string, ObjectInfo> folders;
  context.store.List(root, {.with_versions = with_versions}, [&](ObjectInfo entry) {
    if (entry.kind != ObjectKind::kFolder || hidden.Hides(entry.key))
      return report(std::move(entry));
    folders.emplace(entry.key, entry);
  });
  // `also_hidden` applies only at the top level. Further down, such a name marks another table.
  const HiddenNames below{hidden.visible_prefixes};
  const StoreTraits traits = context.store.traits(root);
  std::vector<Task> tasks;
  if (!traits.lists_partial_names) {
    if (!folders.empty()) tasks.emplace_back(ListTask{root, below, "", with_versions});
  } else if (traits.is_remote) {
    for (const std::string& prefix : CoveringPrefixes(folders, 2 * traits.concurrency)) {
      tasks.emplace_back(ListTask{root, below, prefix, with_versions});
    }
  } else {
    for (const auto& [name, folder] : folders)
      tasks.emplace_back(ListTask{root.Child(name), below});
  }
  std::set<size_t> begun;
  std::set<std::string_view> with_entries;
  context.executor.Run(tasks, [&](size_t task, TaskResult result) {
    auto& entries = std::get<ListResult>(result);
    if (traits.is_remote) {
      for (ObjectInfo& entry : entries) {
        // A prefix also catches neighbours that the first listing has reported.
        const bool is_top_file = !entry.key.contains('/') && entry.kind == ObjectKind::kFile;
        if (!is_top_file && folders.contains(entry.key.substr(0, entry.key.find('/'))))
          report(std::move(entry));
      }
    } else {
      const ObjectInfo& folder =
          folders.at(std::string(std::get<ListTask>(tasks[task]).folder.name()));
      if (!entries.empty()) with_entries.insert(folder.key);
      for (ObjectInfo& entry : entries) {
        entry.key.insert(0, folder.key + "/");
        report(std::move(entry));
      }
    }
    begun.insert(task);
    context.Progress("Listing", begun.size(), tasks.size());
  });
  if (traits.is_remote) return;
  for (auto& [name, folder] : folders) {
    if (!with_entries.contains(name)) folder.kind = ObjectKind::kEmptyFolder;
    report(folder);
  }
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
    context.reporter.Warn(Format("Ignored {} of the inventory: not a full path below {}.",
                                 Count(outside, "row"), root));
  }
  return objects | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace lakesweep
