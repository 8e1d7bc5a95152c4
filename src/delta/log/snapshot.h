#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "delta/log/actions.h"
#include "delta/log/file_set.h"
#include "delta/log/log_listing.h"
#include "delta/log/table_config.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

// A table's state at one version: the result of replaying its log.
class Snapshot {
 public:
  // The state before version 0.
  explicit Snapshot(Location root) : root_(std::move(root)) {}
  // Loads `version`, or the newest if none is given. Returns nullopt if the log is empty.
  static std::optional<Snapshot> Load(ObjectStore& store, const Location& root,
                                      std::optional<int64_t> version = std::nullopt);

  // Moves to the newest version.
  void Refresh(ObjectStore& store);
  // Re-reads up to `latest` of the recent commits that this snapshot was built from, and throws if
  // another writer has overwritten one.
  void Confirm(ObjectStore& store, size_t latest = SIZE_MAX) const;
  // Applies a commit that we have just written, moving to its version.
  void Advance(Actions commit, Instant time);

  const Location& root() const { return root_; }
  int64_t version() const { return version_; }
  // The last version to change the protocol or metadata, as far as this replay saw.
  int64_t definition_version() const { return definition_version_; }
  const TableConfig& config() const { return config_; }
  const FileSet& live() const { return live_; }
  const FileSet& tombstones() const { return tombstones_; }
  const std::map<std::string, Json>& transactions() const { return transactions_; }
  const std::map<std::string, Json>& domains() const { return domains_; }
  std::optional<int64_t> TransactionVersion(const std::string& application) const;
  // The parsed `configuration` of a domain, or an empty object.
  Json DomainSettings(const std::string& domain) const;
  // The checkpoint that this snapshot was loaded from omits tombstones older than this time.
  Instant tombstones_since() const { return tombstones_since_; }

  // The version of the newest unreadable checkpoint, or -1. Earlier commits were replayed instead.
  int64_t damaged_checkpoint() const { return damaged_checkpoint_; }

  // Identifies a logical file: its path (relative, if below the root) and its deletion vector.
  std::string KeyOf(const FileAction& action) const;
  static bool HasVector(std::string_view key) { return key.contains('\0'); }
  // Whether the key is just a path below the root.
  static bool IsOwnPath(std::string_view key) {
    return !HasVector(key) && !key.starts_with('/') && !key.contains(':');
  }

 private:
  static Snapshot Replay(ObjectStore& store, const Location& root, const LogListing& listing,
                         int64_t version);
  void StartFrom(ObjectStore& store, int64_t version, std::span<const ObjectInfo> checkpoint);
  void Absorb(Actions actions, Instant time);
  void ReplayCommits(ObjectStore& store, const LogListing& listing, int64_t last);
  void ParseConfig();

  Location root_;
  int64_t version_ = -1;
  int64_t definition_version_ = -1;
  int64_t damaged_checkpoint_ = -1;
  // The last version that was compared with its checksum file.
  int64_t checked_version_ = -1;
  std::optional<Json> protocol_;
  std::optional<Json> metadata_;
  TableConfig config_;
  bool config_is_stale_ = true;
  FileSet live_;
  FileSet tombstones_;
  std::map<std::string, Json> transactions_;
  std::map<std::string, Json> domains_;
  Instant tombstones_since_ = Instant::min();
  // The version and digest of each commit that an unconditional put could still overwrite.
  std::vector<std::pair<int64_t, size_t>> watched_;
};

}  // namespace lakesweep::delta
