#include "delta/log/snapshot.h"

#include <ranges>

#include "base/parallel.h"
#include "delta/log/checkpoint_reader.h"
#include "delta/log/checksum.h"
#include "delta/log/commit_reader.h"
#include "delta/log/file_action_reader.h"

namespace lakesweep::delta {
namespace {

// Whether the path needs neither decoding nor normalising, as most do not.
bool IsPlain(std::string_view path) {
  return !path.contains('%') && !path.contains(':') && !path.starts_with('/') &&
         !path.contains("//") && !path.contains("./") && !path.ends_with('/') &&
         !path.ends_with('.') && !path.contains('\0');
}

std::string NameIn(const Json& action, std::string_view field) {
  const auto name = action.find(field);
  return Required(name != action.end() && name->is_string()
                      ? std::optional(name->get<std::string>())
                      : std::nullopt,
                  field);
}

// -1 if there is none up to that version.
int64_t NewestChecksum(const LogListing& listing, int64_t last = INT64_MAX) {
  for (const LogFile& file : listing.files | std::views::reverse) {
    if (file.kind == LogFile::Kind::kChecksum && file.version <= last) return file.version;
  }
  return -1;
}

// If the newest commit were lost, the log would look intact and its files like orphans.
void RequireNoLostCommit(const LogListing& listing) {
  const int64_t checksum = NewestChecksum(listing);
  if (checksum <= listing.newest_version()) return;
  throw NotFound("DELTA_VERSIONS_NOT_CONTIGUOUS",
                 "Commit {} is missing, though its checksum file is there. Put the commit back. "
                 "If it was undone on purpose, delete that file too.",
                 checksum);
}

}  // namespace

std::optional<Snapshot> Snapshot::Load(ObjectStore& store, const Location& root,
                                       std::optional<int64_t> version) {
  const int64_t hint =
      version ? 0 : ReadVersionHint(store, root, kLastCheckpointName, "version").value_or(0);
  // A listing is not atomic, and another process may be committing or cleaning the log.
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    LogListing listing = ListLog(store, root, hint);
    if (hint > 0 && listing.checkpoints.empty()) listing = ListLog(store, root);
    const int64_t newest = listing.newest_version();
    if (newest < 0) return std::nullopt;
    if (version && (*version < 0 || *version > newest)) {
      throw Failed("DELTA_VERSION_NOT_FOUND", "There is no version {}; the newest is {}.", *version,
                   newest);
    }
    try {
      if (!version) RequireNoLostCommit(listing);
      return Replay(store, root, listing, version.value_or(newest));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
      if (attempt == kAttempts) throw Failed(error.error_class(), "{}", error.what());
    }
  }
}

Snapshot Snapshot::Replay(ObjectStore& store, const Location& root, const LogListing& listing,
                          int64_t version) {
  Snapshot snapshot(root);
  const auto after = listing.checkpoints.upper_bound(version);
  if (after != listing.checkpoints.begin()) {
    const auto& [checkpoint_version, parts] = *std::prev(after);
    try {
      snapshot.StartFrom(store, checkpoint_version, parts);
    } catch (const Error& damage) {
      if (!IsLoss(damage)) throw;
      LogListing earlier = ListLog(store, root);
      earlier.checkpoints.erase(earlier.checkpoints.lower_bound(checkpoint_version),
                                earlier.checkpoints.end());
      try {
        snapshot = Replay(store, root, earlier, version);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kRetryable || error.kind() == ErrorKind::kRefused) throw;
        throw Error(damage.kind(), damage.error_class(),
                    Format("{} Put back a sound copy of that checkpoint, for which the commits "
                           "cannot stand in: {}",
                           damage.what(), error.what()));
      }
      snapshot.damaged_checkpoint_ = checkpoint_version;
      return snapshot;
    }
  } else if (!listing.commits.contains(0)) {
    throw NotFound("DELTA_TRUNCATED_TRANSACTION_LOG",
                   "Version {} cannot be rebuilt: the log's start is gone, and no checkpoint at or "
                   "before that version replaces it.",
                   version);
  }
  snapshot.ReplayCommits(store, listing, version);
  return snapshot;
}

void Snapshot::StartFrom(ObjectStore& store, int64_t version,
                         std::span<const ObjectInfo> checkpoint) {
  const Instant written = checkpoint.front().modified;
  version_ = version;
  ReadCheckpoint(store, root_, checkpoint,
                 [&](Actions actions) { Absorb(std::move(actions), written); });
  // This throws, naming the action that is missing.
  if (!protocol_ || !metadata_) ParseConfig();
  // Read the property directly: the checkpoint's protocol may have features that a later commit
  // drops.
  const Json retention =
      metadata_.value_or(Json::object())
          .value(Json::json_pointer(Format("/configuration/{}", key::kFileRetention)),
                 Json("1 week"));
  tombstones_since_ =
      written - ParseInterval(retention.is_string() ? retention.get<std::string>() : "")
                    .value_or(Duration(0));
}

void Snapshot::ReplayCommits(ObjectStore& store, const LogListing& listing, int64_t last) {
  CommitFiles commits;
  for (int64_t version = version_ + 1; version <= last; ++version) {
    const auto commit = listing.commits.find(version);
    if (commit == listing.commits.end()) {
      throw NotFound("DELTA_VERSIONS_NOT_CONTIGUOUS", "The log has a gap: commit {} is missing.",
                     version);
    }
    commits.insert(*commit);
  }
  // Only recent commits are at risk: a writer overwrites only one that appeared after it last
  // looked.
  constexpr std::chrono::minutes kLongestPut(10);
  const Instant settled =
      store.traits(root_).lacks_rename ? SystemClock().Now() - kLongestPut : Instant::max();
  // A checksum covers the whole state, so checking the newest also checks the commits before it.
  const auto check = [&, checksum = NewestChecksum(listing, last)] {
    if (version_ != checksum || checked_version_ == checksum) return;
    RequireMatchingChecksum(store, *this, metadata_.value_or(Json::object()));
    checked_version_ = checksum;
  };
  check();
  const auto absorb = [&](int64_t version, Actions actions) {
    Absorb(std::move(actions), commits.at(version).modified);
  };
  const auto visit = [&](int64_t version, Actions actions) {
    version_ = version;
    if (commits.at(version).modified > settled) watched_.emplace_back(version, actions.digest);
    absorb(version, std::move(actions));
    check();
  };
  // A snapshot that is already in use must not be left with half a commit.
  const bool is_new = !config_.layout;
  ReadCommits(store, root_, commits, visit, nullptr, is_new ? std::function(absorb) : nullptr);
  ParseConfig();
  if (config_.protocol.Has(kCatalogManaged) && !store.traits(root_).shows_ratified_log) {
    throw Refused("DELTA_UNSUPPORTED_FEATURES_FOR_READ",
                  "The table uses {}: its catalog owns its commits. Name it as "
                  "catalog.schema.table, in a catalog of the type unity that takes commits.",
                  kCatalogManaged);
  }
}

void Snapshot::Confirm(ObjectStore& store, size_t latest) const {
  ParallelFor(std::min(latest, watched_.size()), store.traits(root_).concurrency, [&](size_t i) {
    const auto [version, digest] = watched_[watched_.size() - 1 - i];
    const auto stored = store.ReadIfExists(CommitFile(root_, version), kMaxCommitBytes);
    if (!stored || DigestOf(*stored) == digest) return;
    throw Retryable("DELTA_COMMIT_OVERWRITTEN",
                    "Another writer has replaced commit {}, so what it did is undone. Pause the "
                    "writers that commit without a condition, and try again.",
                    version);
  });
}

void Snapshot::Refresh(ObjectStore& store) {
  const LogListing listing = ListLog(store, root_, version_);
  if (version_ < 0 && listing.newest_version() < 0) return;
  if (listing.newest_version() < version_) {
    throw Failed("DELTA_LOG_FILE_NOT_FOUND", "The log no longer has version {}.", version_);
  }
  try {
    ReplayCommits(store, listing, listing.newest_version());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    auto fresh = Load(store, root_);
    if (!fresh) throw;
    // The protocol or metadata may have changed in the gap, so invalidate every plan.
    fresh->definition_version_ = fresh->version_;
    *this = *std::move(fresh);
  }
}

void Snapshot::Advance(Actions commit, Instant time) {
  ++version_;
  watched_.emplace_back(version_, commit.digest);
  Absorb(std::move(commit), time);
  ParseConfig();
}

void Snapshot::Absorb(Actions actions, Instant time) {
  if (actions.protocol || actions.metadata) {
    definition_version_ = version_;
    config_is_stale_ = true;
  }
  if (actions.protocol) protocol_ = std::move(actions.protocol);
  if (actions.metadata) metadata_ = std::move(actions.metadata);
  for (Json& transaction : actions.transactions) {
    const std::string application = NameIn(transaction, "appId");
    transactions_[application] = std::move(transaction);
  }
  for (Json& domain : actions.domains) {
    const std::string name = NameIn(domain, "domain");
    if (domain.value("removed", Json()) == true) {
      domains_.erase(name);
    } else {
      domains_[name] = std::move(domain);
    }
  }
  for (FileAction& file : actions.files) {
    if (file.kind == FileAction::Kind::kChange) continue;
    const bool added = file.kind == FileAction::Kind::kAdd;
    // Spark takes a missing removal time for 1970, which would skip the retention.
    if (!file.time) file.time = ToMillis(time);
    const std::string key = KeyOf(file);
    (added ? tombstones_ : live_).Erase(key);
    (added ? live_ : tombstones_).Put(key, std::move(file));
  }
}

void Snapshot::ParseConfig() {
  if (!config_is_stale_) return;
  if (!protocol_ || !metadata_) {
    throw Damaged("DELTA_STATE_RECOVER_ERROR", "The log has no {} action at version {}.",
                  protocol_ ? "metaData" : "protocol", version_);
  }
  try {
    config_ = TableConfig::Parse(*protocol_, *metadata_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    throw Damaged(error.error_class(), "The log as of {}: {}",
                  CommitFile(root_, definition_version_), error.what());
  }
  config_is_stale_ = false;
}

std::optional<int64_t> Snapshot::TransactionVersion(const std::string& application) const {
  const auto found = transactions_.find(application);
  return found == transactions_.end() ? std::nullopt : Member<int64_t>(found->second, "version");
}

Json Snapshot::DomainSettings(const std::string& domain) const {
  const auto found = domains_.find(domain);
  if (found == domains_.end()) return Json::object();
  return ParseJson(NameIn(found->second, "configuration"), "The domain " + domain);
}

std::string Snapshot::KeyOf(const FileAction& action) const {
  std::string key = action.path;
  if (!IsPlain(key)) {
    const Location location = root_.ResolveUri(key);
    const auto relative = location.RelativeTo(root_);
    key = relative ? std::string(*relative) : location.ToString();
  }
  if (const auto& vector = action.vector) {
    key.append(1, '\0').append(vector->storage_type).append(vector->path_or_inline);
    if (vector->offset) key += Format("@{}", *vector->offset);
  }
  return key;
}

}  // namespace lakesweep::delta
