#include "iceberg/maintenance/reachable_files.h"

#include <mutex>

#include "base/error.h"
#include "base/parallel.h"
#include "iceberg/metadata/snapshot_totals.h"

namespace lakesweep::iceberg {

void ReachableFiles::Visit(const Metadata& table, const std::vector<int64_t>& snapshots,
                           IfUnreadable if_unreadable, std::set<std::string>& visited,
                           const Visitor& visit) {
  std::mutex mutex;
  const auto for_each = [&](size_t count, const std::function<void(size_t)>& read) {
    ParallelFor(count, store_.traits(ToLocation(table.location)).concurrency, [&](size_t i) {
      try {
        read(i);
      } catch (const Error& error) {
        const bool is_unreadable = IsLoss(error) || error.kind() == ErrorKind::kRefused;
        if (is_unreadable && if_unreadable == IfUnreadable::kPassOver) return;
        if (!IsLoss(error)) throw;
        throw Error(error.kind(), error.error_class(),
                    Format("{} Put a sound copy in its place. If only earlier snapshots have it, "
                           "VACUUM passes over it once they are past the retention.",
                           error.what()));
      }
    });
  };
  std::vector<int64_t> unread;
  std::ranges::copy_if(snapshots, std::back_inserter(unread),
                       [&](int64_t id) { return !lists_.contains(id); });
  for_each(unread.size(), [&](size_t i) {
    std::vector<ManifestFile> files =
        ReadCheckedManifestList(store_, table, table.snapshots.at(unread[i]));
    const std::scoped_lock lock(mutex);
    auto& list = lists_[unread[i]];
    for (ManifestFile& file : files) {
      const std::string path = file.path;
      list.push_back(&manifests_.try_emplace(path, std::move(file), std::nullopt).first->first);
    }
  });

  std::vector<decltype(manifests_)::mapped_type*> manifests;
  for (const int64_t id : snapshots) {
    if (const auto& list = table.snapshots.at(id).manifest_list) visit(*list, Kind::kMetadata);
    if (!lists_.contains(id)) continue;
    for (const std::string* path : lists_.at(id)) {
      if (visited.insert(*path).second) manifests.push_back(&manifests_.at(*path));
    }
  }
  for_each(manifests.size(), [&](size_t i) {
    auto& [file, paths] = *manifests[i];
    if (paths) return;
    const Manifest manifest(store_, file);
    paths.emplace();
    // A DELETED entry applies only to this snapshot; others may still need the file.
    for (const Entry& entry : manifest.entries()) {
      if (entry.status != EntryStatus::kDeleted) paths->push_back(entry.path);
    }
  });
  for (const auto* manifest : manifests) {
    visit(manifest->first.path, Kind::kMetadata);
    if (!manifest->second) continue;
    for (const std::string& path : *manifest->second) visit(path, Kind::kRows);
  }
}

}  // namespace lakesweep::iceberg
