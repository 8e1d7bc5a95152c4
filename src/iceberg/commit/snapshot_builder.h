#pragma once

#include <unordered_set>

#include "iceberg/commit/manifest_writer.h"
#include "iceberg/metadata/state.h"

namespace lakesweep::iceberg {

// The next snapshot of `main`: the current one with some files taken out and others put in.
class SnapshotBuilder {
 public:
  explicit SnapshotBuilder(const State& state);

  const std::vector<ManifestFile>& manifests() const { return manifests_; }
  // `entry` must belong to one of manifests(), as read by State::Read.
  void Remove(const Entry& entry) { removed_.insert(&entry); }
  bool Removes(const Entry& entry) const { return removed_.contains(&entry); }
  void Add(const ManifestKind& kind, Content content, Fields file);
  // Writes the manifest again without the entries of files that earlier snapshots removed.
  void Refresh(const ManifestFile& manifest) { refreshed_.insert(manifest.path); }
  // Writes each run of small manifests of one kind as one.
  void JoinSmallManifests();
  bool is_empty() const {
    return removed_.empty() && added_.empty() && refreshed_.empty() && joins_.empty();
  }

  // Writes the manifests and their list.
  Updates Finish(const std::string& operation, Properties summary);

 private:
  void Count(const NewEntry& changed);
  std::optional<ManifestFile> Carry(const ManifestFile& file);
  std::optional<ManifestFile> Rewrite(std::span<const ManifestPtr> manifests);

  const State& state_;
  NewSnapshot snapshot_;
  std::vector<ManifestFile> manifests_;
  std::unordered_set<const Entry*> removed_;
  std::set<std::string> refreshed_;
  std::vector<std::vector<ManifestPtr>> joins_;
  std::map<std::string, std::pair<ManifestKind, std::vector<NewEntry>>> added_;
  // Files added and removed, by the name of their total in a summary.
  std::map<std::string, std::pair<int64_t, int64_t>> changes_;
};

// The update that makes a snapshot current, and keeps the settings of `main`.
Json MoveMain(const Metadata& table, int64_t snapshot);

}  // namespace lakesweep::iceberg
