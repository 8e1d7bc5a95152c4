#pragma once

#include "iceberg/metadata/manifest.h"

namespace lakesweep::iceberg {

// An entry to write. An added one takes its sequence numbers and row ids from its commit.
struct NewEntry {
  Entry entry;
  Fields file;
};

// What the entries of one manifest have in common.
struct ManifestKind {
  static ManifestKind Of(const Manifest& manifest);

  int spec_id = 0;
  bool holds_deletes = false;
  Json partition_type;
};

// The snapshot that is being written.
struct NewSnapshot {
  ObjectStore& store;
  const Metadata& table;
  int64_t id = 0;
  int64_t sequence = 0;
};

ManifestFile WriteManifest(const NewSnapshot& snapshot, const ManifestKind& kind,
                           std::vector<NewEntry> entries);
// Returns the path of the new manifest list. Each manifest must have its counts.
std::string WriteManifestList(const NewSnapshot& snapshot,
                              const std::vector<ManifestFile>& manifests);

}  // namespace lakesweep::iceberg
