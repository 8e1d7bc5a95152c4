#pragma once

#include <unordered_map>

#include "iceberg/metadata/state.h"

namespace lakesweep::iceberg {

// Finds the files reachable from snapshots. It caches manifest lists and manifests, which are
// immutable.
class ReachableFiles {
 public:
  explicit ReachableFiles(ObjectStore& store) : store_(store) {}

  enum class Kind : uint8_t { kMetadata, kRows };
  enum class IfUnreadable : uint8_t { kFail, kPassOver };
  using Visitor = std::function<void(const std::string& path, Kind kind)>;

  // Visits each manifest list, manifest, and live data and delete file. It skips the manifests in
  // `visited`, and adds to that.
  void Visit(const Metadata& table, const std::vector<int64_t>& snapshots,
             IfUnreadable if_unreadable, std::set<std::string>& visited, const Visitor& visit);

 private:
  ObjectStore& store_;
  // By snapshot and by manifest.
  std::unordered_map<int64_t, std::vector<const std::string*>> lists_;
  std::map<std::string, std::pair<ManifestFile, std::optional<std::vector<std::string>>>>
      manifests_;
};

}  // namespace lakesweep::iceberg
