#include "iceberg/metadata/snapshot_totals.h"

#include <algorithm>

#include "base/text.h"
#include "table/own_properties.h"

namespace lakesweep::iceberg {
namespace {

int64_t CountLiveFiles(ObjectStore& store, const ManifestFile& file) {
  if (file.counts) return file.counts->live().files;
  const Manifest manifest(store, file);
  return std::ranges::count_if(
      manifest.entries(), [](const Entry& entry) { return entry.status != EntryStatus::kDeleted; });
}

}  // namespace

std::vector<ManifestFile> ReadCheckedManifestList(ObjectStore& store, const Metadata& table,
                                                  const Snapshot& snapshot) {
  std::vector<ManifestFile> manifests = ReadManifestList(store, snapshot);
  if (!snapshot.manifest_list ||
      BoolProperty(table.properties, property::kTrustManifestLists) == true)
    return manifests;
  const auto stated = [&](const std::string& key) {
    return FindProperty(snapshot.summary, key).and_then(ParseNumber<int64_t>);
  };
  for (const std::string kind : {"data", "delete"}) {
    auto least = stated("total-" + kind + "-files").or_else([&] {
      return stated("added-" + kind + "-files");
    });
    // With no count at all, only a snapshot that deletes can have emptied the table.
    const std::string operation = FindProperty(snapshot.summary, "operation").value_or("");
    if (!least && kind == "data" && manifests.empty() && snapshot.parent &&
        !IsAmong(operation, "delete overwrite"))
      least = 1;
    int64_t files = 0;
    for (const ManifestFile& manifest : manifests) {
      if (files < least && manifest.holds_deletes == (kind == "delete"))
        files += CountLiveFiles(store, manifest);
    }
    // Writers' totals are running sums, and one that is too low puts no file in danger.
    if (files >= least) continue;
    throw Refused("ICEBERG_SUMMARY_MISMATCH",
                  "{} has {}, but the summary of its snapshot calls for {}, so it may be damaged. "
                  "Put a sound copy in its place. If the summary is the one that is wrong, set the "
                  "table property {} to true.",
                  *snapshot.manifest_list, Count(files, kind + " file"), *least,
                  property::kTrustManifestLists);
  }
  return manifests;
}

std::map<std::string, int64_t> TotalsOf(std::span<const ManifestFile> manifests) {
  std::map<std::string, int64_t> totals = {{"data-files", 0}, {"delete-files", 0}, {"records", 0}};
  for (const ManifestFile& manifest : manifests) {
    const ManifestFile::Count live = manifest.counts.value().live();
    totals[manifest.holds_deletes ? "delete-files" : "data-files"] += live.files;
    if (!manifest.holds_deletes) totals["records"] += live.rows;
  }
  return totals;
}

}  // namespace lakesweep::iceberg
