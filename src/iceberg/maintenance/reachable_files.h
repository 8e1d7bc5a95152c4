#pragma once

#include <span>
#include <unordered_map>

#include "iceberg/metadata/state.h"

namespace lakesweep::iceberg {

// Finds the files reachable from snapshots. It caches manifest lists and manifests, which are
// immutable.
class ReachableFiles {
 public:
  enum class Kind : uint8_t { kMetadata, kRows };
  enum class IfUnreadable : uint8_t { kFail, kPassOver };
  using Visitor = std::function<void(const std::string& path, Kind kind)>;

  // Reads the lists that name all the manifests of `snapshots`, which are those of `table`.
  void ReadLists(const State& state, const Metadata& table, std::span<const int64_t> snapshots,
                 IfUnreadable if_unreadable);
  // Empty for a snapshot whose list has not been read.
  std::span<const ManifestFile* const> ListOf(int64_t snapshot) const;
  // ReadLists, and then the manifests in those lists.
  void Read(const State& state, const Metadata& table, std::span<const int64_t> snapshots,
            IfUnreadable if_unreadable);

  // Visits a snapshot's list, and as far as they have been read its manifests and their live files.
  // It skips the manifests in `visited`, and adds to that. Visiting all that were given to one
  // Read reaches all their files.
  void Visit(const Snapshot& snapshot, std::set<const ManifestFile*>& visited,
             const Visitor& visit) const;

 private:
  std::unordered_map<int64_t, std::vector<const ManifestFile*>> lists_;
  std::map<std::string, ManifestFile> manifests_;
  std::unordered_map<const ManifestFile*, std::optional<std::vector<std::string>>> live_files_;
};

}  // namespace lakesweep::iceberg
