#include "delta/log/managed_log.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/uuid.h"
#include "delta/log/commit_reader.h"
#include "table/publish.h"

namespace lakesweep::delta {

ManagedLog::ManagedLog(ObjectStore& store, const Location& root,
                       std::shared_ptr<CommitCatalog> catalog)
    : store_(store),
      root_(root),
      log_folder_(root.Child(kLogFolder)),
      staged_folder_(log_folder_.Child(kStagedFolder)),
      catalog_(std::move(catalog)) {}

CatalogState ManagedLog::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

CatalogState ManagedLog::Reload() {
  CatalogState state = catalog_->Read();
  std::ranges::sort(state.staged, {}, &StagedCommit::version);
  const std::scoped_lock lock(mutex_);
  return state_ = std::move(state);
}

Location ManagedLog::Ratified(const Location& location) const {
  const std::scoped_lock lock(mutex_);
  for (const StagedCommit& commit : state_.staged) {
    if (location == CommitFile(root_, commit.version))
      return staged_folder_.Child(commit.file_name);
  }
  return location;
}

StoreTraits ManagedLog::traits(const Location& location) const {
  StoreTraits traits = store_.traits(location);
  // The catalog orders the commits, so none can overwrite another.
  traits.lacks_rename = false;
  traits.shows_ratified_log = state().version.has_value();
  return traits;
}

void ManagedLog::List(const Location& folder, const ListOptions& options,
                      const std::function<void(ObjectInfo)>& report) {
  if (folder == staged_folder_) {
    // Those that the catalog holds are listed as commits, and are no leftovers to clean up.
    const CatalogState known = state();
    return store_.List(folder, options, [&](ObjectInfo file) {
      if (!std::ranges::contains(known.staged, file.key, &StagedCommit::file_name))
        report(std::move(file));
    });
  }
  // The catalog comes first: a commit that it no longer holds is published by then.
  const CatalogState known = folder == log_folder_ ? Reload() : CatalogState();
  if (!known.version) return store_.List(folder, options, report);

  const auto name_of = [&](int64_t version) {
    return std::string(CommitFile(root_, version).name());
  };
  std::set<std::string> staged;
  for (const StagedCommit& commit : known.staged) {
    const std::string name = name_of(commit.version);
    staged.insert(name);
    if (name > options.start_after) report({name, ObjectKind::kFile, commit.size, commit.modified});
  }
  const std::string newest = name_of(*known.version);
  bool has_newest = staged.contains(newest) || newest <= options.start_after;
  store_.List(folder, options, [&](ObjectInfo file) {
    has_newest = has_newest || (file.key == newest && !file.deleted);
    if (!staged.contains(file.key) && LeadingVersion(file.key) <= known.version)
      report(std::move(file));
  });
  if (has_newest) return;
  throw Failed("DELTA_VERSIONS_NOT_CONTIGUOUS",
               "The catalog has ratified version {}, but its commit is missing. Put it back.",
               *known.version);
}

bool ManagedLog::HasUnratifiedFiles() {
  std::optional<int64_t> highest;
  store_.List(log_folder_, {}, [&](const ObjectInfo& file) {
    highest = std::max(highest, LeadingVersion(file.key));
  });
  // In this order, a commit that is ratified and published meanwhile does not count.
  const auto ratified = Reload().version;
  return ratified && highest > ratified;
}

std::optional<bool> ManagedLog::HasLanded(int64_t version, const std::string& bytes) {
  if (Reload().version < version) return std::nullopt;
  const auto ratified = ReadIfExists(CommitFile(root_, version), kMaxCommitBytes);
  if (!ratified) throw NotFound("DELTA_LOG_FILE_NOT_FOUND", "Commit {} is missing.", version);
  return ratified == bytes;
}

bool ManagedLog::Commit(int64_t version, const std::string& bytes, const Actions& actions,
                        const Json& before) {
  // A catalog holds only so many unpublished commits.
  Publish();
  const StagedCommit commit{version, Format("{:020}.{}.json", version, Uuid::Random().ToString()),
                            std::ssize(bytes), SystemClock().Now()};
  store_.Put(staged_folder_.Child(commit.file_name), bytes);

  // Asking again is safe, since only one commit can ever have the version.
  constexpr int kAttempts = 3;
  std::optional<bool> landed;
  std::optional<Error> refusal;
  std::string trouble = "The catalog has rejected it, but has no other.";
  for (int attempt = 0; attempt < kAttempts && !landed; ++attempt) {
    try {
      if (catalog_->Ratify(commit, actions, before)) landed = true;
    } catch (const Error& error) {
      if (attempt == 0 && error.kind() != ErrorKind::kRetryable) refusal = error;
      trouble = error.what();
    }
    try {
      // Even a conflict can be with our own commit, if it was sent twice.
      if (!landed) landed = HasLanded(version, bytes);
    } catch (const Error& error) {
      if (!refusal) throw Unconfirmed(commit.file_name, error.what());
    }
    if (refusal && landed != true) throw Error(*refusal);
  }
  if (!landed) throw Unconfirmed(commit.file_name, trouble);
  if (!*landed) return false;
  {
    const std::scoped_lock lock(mutex_);
    if (state_.version < version) state_.staged.push_back(commit);
    state_.version = std::max(state_.version, std::optional(version));
  }
  try {
    Publish();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has landed; any writer publishes it.
  }
  return true;
}

void ManagedLog::Publish() {
  const std::vector<StagedCommit> staged = state().staged;
  if (staged.empty()) return;
  for (const StagedCommit& commit : staged) {
    const Location file = CommitFile(root_, commit.version);
    const auto bytes = ReadIfExists(file, kMaxCommitBytes);
    if (!bytes || std::ssize(*bytes) != commit.size) {
      throw Damaged(
          "DELTA_LOG_FILE_NOT_FOUND",
          "The ratified commit {} is missing or cut short. Put a sound copy in its place.",
          staged_folder_.Child(commit.file_name));
    }
    // A file with other content was never ratified, and the catalog's copy wins.
    if (store_.ReadIfExists(file, kMaxCommitBytes) != bytes) store_.Put(file, *bytes);
  }
  catalog_->ReportPublished(staged.back().version);
  const std::scoped_lock lock(mutex_);
  std::erase_if(state_.staged,
                [&](const StagedCommit& one) { return one.version <= staged.back().version; });
}

}  // namespace lakesweep::delta
