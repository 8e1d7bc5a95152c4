#include "iceberg/maintenance/reachable_files.h"

#include <mutex>

#include "base/error.h"
#include "base/parallel.h"
#include "iceberg/maintenance/covering_lists.h"
#include "iceberg/metadata/snapshot_totals.h"

namespace lakesweep::iceberg {
namespace {

void ReadOrPassOver(ReachableFiles::IfUnreadable if_unreadable,
                    const std::function<void()>& read) try {
  read();
} catch (const Error& error) {
  const bool is_unreadable = IsLoss(error) || error.kind() == ErrorKind::kRefused;
  if (is_unreadable && if_unreadable == ReachableFiles::IfUnreadable::kPassOver) return;
  if (!IsLoss(error)) throw;
  throw Error(error.kind(), error.error_class(),
              Format("{} Put a sound copy in its place. If only earlier snapshots have it, "
                     "VACUUM passes over it once they are past the retention.",
                     error.what()));
}

}  // namespace

void ReachableFiles::ReadLists(const State& state, const Metadata& table,
                               std::span<const int64_t> snapshots, IfUnreadable if_unreadable) {
  std::mutex mutex;
  const auto find = [&](int64_t id) -> const std::vector<const ManifestFile*>* {
    const std::scoped_lock lock(mutex);
    return lists_.contains(id) ? &lists_.at(id) : nullptr;
  };
  ReadCoveringLists(table, snapshots, ReadersFor(state), [&](int64_t id) {
    if (const auto* known = find(id)) return known;
    ReadOrPassOver(if_unreadable, [&] {
      const Snapshot& snapshot = table.snapshots.at(id);
      const bool is_current = &snapshot == state.table->current();
      std::vector<ManifestFile> files = is_current
                                            ? state.ListManifests(&snapshot)
                                            : ReadCheckedManifestList(state.store, table, snapshot);
      const std::scoped_lock lock(mutex);
      auto& list = lists_[id];
      for (ManifestFile& file : files)
        list.push_back(
            &manifests_.try_emplace(std::string(file.path), std::move(file)).first->second);
    });
    return find(id);
  });
}

std::span<const ManifestFile* const> ReachableFiles::ListOf(int64_t snapshot) const {
  const auto list = lists_.find(snapshot);
  return list == lists_.end() ? std::span<const ManifestFile* const>() : list->second;
}

void ReachableFiles::Read(const State& state, const Metadata& table,
                          std::span<const int64_t> snapshots, IfUnreadable if_unreadable) {
  ReadLists(state, table, snapshots, if_unreadable);
  std::set<const ManifestFile*> distinct;
  for (const int64_t id : snapshots) distinct.insert_range(ListOf(id));
  std::erase_if(distinct, [&](const ManifestFile* file) { return live_files_[file].has_value(); });
  const std::vector unread(std::from_range, distinct);
  ParallelFor(unread.size(), ReadersFor(state), [&](size_t i) {
    ReadOrPassOver(if_unreadable, [&] {
      const ManifestPtr manifest = state.ReadWithoutKeeping(*unread[i]);
      auto& paths = live_files_.at(unread[i]).emplace();
      // A DELETED entry applies only to this snapshot; others may still need the file.
      for (const Entry& entry : manifest->entries()) {
        if (entry.status != EntryStatus::kDeleted) paths.push_back(entry.path);
      }
    });
  });
}

void ReachableFiles::Visit(const Snapshot& snapshot, std::set<const ManifestFile*>& visited,
                           const Visitor& visit) const {
  if (snapshot.manifest_list) visit(*snapshot.manifest_list, Kind::kMetadata);
  for (const ManifestFile* manifest : ListOf(snapshot.id)) {
    if (!visited.insert(manifest).second) continue;
    visit(manifest->path, Kind::kMetadata);
    if (const auto& paths = live_files_.at(manifest)) {
      for (const std::string& path : *paths) visit(path, Kind::kRows);
    }
  }
}

}  // namespace lakesweep::iceberg
