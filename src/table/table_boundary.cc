#include "table/table_boundary.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/text.h"
#include "table/conventions.h"

namespace lakesweep {
namespace {

// Delta, Hudi, and a Spark streaming sink.
constexpr auto kMarkers =
    std::to_array<std::string_view>({"_delta_log", ".hoodie", "_spark_metadata"});
constexpr std::string_view kIcebergFolder = "metadata";

// The path before `segment`, which points into `key`.
std::string_view Before(std::string_view key, std::string_view segment) {
  return key.substr(0, std::max<ptrdiff_t>(segment.data() - key.data() - 1, 0));
}

std::string_view Through(std::string_view key, std::string_view segment) {
  return key.substr(0, segment.data() - key.data() + segment.size());
}

}  // namespace

bool IsTableMarker(std::string_view name) { return std::ranges::contains(kMarkers, name); }

std::optional<Location> FindTableMarker(ObjectStore& store, const Location& folder) {
  for (const std::string_view marker : kMarkers) {
    if (store.Stat(folder.Child(marker))) return folder.Child(marker);
  }
  for (const ObjectInfo& entry : store.ListFolder(folder.Child(kIcebergFolder))) {
    if (entry.key.contains(".metadata.json")) return folder.Child(kIcebergFolder);
  }
  return std::nullopt;
}

void TableBoundary::Observe(const ObjectInfo& entry) {
  const std::string_view key = entry.key;
  const auto segments = Split(key, '/');
  for (size_t i = 0; i < segments.size(); ++i) {
    if (i > 0 && std::ranges::contains(kMarkers, segments[i])) {
      foreign_.emplace(Before(key, segments[i]));
    }
    const bool is_iceberg = i + 2 == segments.size() && segments[i] == kIcebergFolder &&
                            segments.back().contains(".metadata.json");
    if (!is_iceberg || (i == 0 && (hidden_.Hides(kIcebergFolder) || hidden_.owns_metadata_folder)))
      continue;
    foreign_.emplace(i == 0 ? kIcebergFolder : Before(key, segments[i]));
    root_is_shared_ = root_is_shared_ || i == 0;
  }
  if (entry.kind != ObjectKind::kSpecial) return;
  // The table may know a file only by its path through this symbolic link.
  const Location target = store_.Canonical(root_.Child(key));
  if (const auto inside = target.RelativeTo(root_)) foreign_.emplace(*inside);
}

void TableBoundary::Probe(std::span<const ObjectInfo> objects) {
  std::set<std::string_view> distinct;
  for (const ObjectInfo& object : objects) {
    for (const std::string_view segment : Split(object.key, '/'))
      distinct.insert(Before(object.key, segment));
  }
  const std::vector<std::string> folders(distinct.begin(), distinct.end());
  ParallelFor(folders.size(), store_.traits(root_).concurrency,
              [&](size_t i) { ProbeFolder(folders[i]); });
}

void TableBoundary::ProbeFolder(const std::string& folder) {
  const Location location = root_.Child(folder);
  const std::string prefix = folder.empty() ? "" : folder + "/";
  const auto is_there = [&](std::string_view marker) {
    return store_.Stat(location.Child(marker)).has_value();
  };
  const bool is_foreign = !folder.empty() && (store_.Canonical(location) != location ||
                                              std::ranges::any_of(kMarkers, is_there));
  std::vector<ObjectInfo> metadata = store_.ListFolder(location.Child(kIcebergFolder));
  const std::scoped_lock lock(probing_);
  if (is_foreign) foreign_.insert(folder);
  for (ObjectInfo& entry : metadata) {
    entry.key = Format("{}{}/{}", prefix, kIcebergFolder, entry.key);
    Observe(entry);
  }
}

bool TableBoundary::IsMisplacedMetadata(std::string_view key) const {
  return hidden_.owns_metadata_folder && IsIcebergMetadataName(key) &&
         !key.starts_with("metadata/") && !key.contains("/metadata/") && !hidden_.HidesPath(key);
}

bool TableBoundary::IsForeign(std::string_view key) const {
  return !foreign_.empty() && std::ranges::any_of(Split(key, '/'), [&](std::string_view segment) {
    return foreign_.contains(Through(key, segment));
  });
}

}  // namespace lakesweep
