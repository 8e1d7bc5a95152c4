#include "ingest/source_cleaner.h"

#include <algorithm>
#include <ranges>

#include "base/parallel.h"
#include "base/text.h"
#include "base/uuid.h"
#include "lifecycle/vacuum/deleter.h"
#include "table/table_boundary.h"

namespace lakesweep::ingest {
namespace {

constexpr size_t kFilesPerBatch = 500;

bool IsWithin(const Location& inner, const Location& outer) {
  return inner == outer || inner.RelativeTo(outer);
}

bool HaveSameBytes(ObjectStore& store, const Location& one, const Location& other) {
  constexpr int64_t kStep = 8 << 20;
  const auto left = store.Open(one);
  const auto right = store.Open(other);
  bool same = left->size() == right->size();
  for (int64_t at = 0; same && at < left->size(); at += kStep) {
    const int64_t length = std::min(kStep, left->size() - at);
    same = left->Read(at, length) == right->Read(at, length);
  }
  return same;
}

}  // namespace

void SourceCleaner::RequireSafe(const SourceListing& listing) const {
  if (options_.mode == CleanMode::kOff) return;
  ObjectStore& store = around_.context.store;
  std::optional<Location> marker =
      listing.managed_folder.transform([&](auto& key) { return source_.Child(key); });
  // A hidden folder inside a table is not the table's.
  for (Location folder = source_;
       !marker && !folder.key().empty() && !HiddenNames().Hides(folder.name());) {
    folder = folder.Parent();
    try {
      marker = FindTableMarker(store, folder);
    } catch (const Error& error) {
      if (error.cause() != ErrorCause::kStoreDenied) throw;
      break;
    }
  }
  if (marker) {
    throw Refused("CLEAN_SOURCE_OF_TABLE",
                  "The source holds files of a table or of another stream's output, as {} shows. "
                  "Cleaning it would destroy that. Set cleanSource to OFF.",
                  *marker);
  }
  if (options_.mode == CleanMode::kMove) RequireUsableDestination();
}

void SourceCleaner::RequireUsableDestination() const {
  ObjectStore& store = around_.context.store;
  const Location destination = store.Canonical(*options_.destination);
  const auto refuse = [&](std::string_view cause) {
    return Refused("CLEAN_SOURCE_BAD_DESTINATION", "cleanSource.moveDestination {} {}", destination,
                   cause);
  };
  if (IsWithin(destination, source_))
    throw refuse("is inside the source, so moved files would be loaded again.");
  if (destination.store() != source_.store())
    throw refuse("is not in the source's bucket, container or file system.");
  const std::string probe = Format(".{}{}", Uuid::Random().ToString(), kPutSuffix);
  try {
    if (store.VolumeOf(destination) != store.VolumeOf(source_))
      throw refuse("is not in the source's file system.");
    store.Put(destination.Child(probe), "");
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kRetryable || error.kind() == ErrorKind::kRefused) throw;
    throw refuse(Format("is not writable. {}", error.what()));
  }
  DeleteOwnFiles(around_.context, destination, std::array{ObjectInfo{probe}})
      .Warn(around_.context.reporter, "A test file in the destination");
}

FileStates SourceCleaner::Plan(const Checkpoint& checkpoint, const SourceListing& listing) const {
  FileStates due;
  if (options_.mode == CleanMode::kOff) return due;
  const Instant cutoff = around_.context.clock.Now() - options_.retention;
  const auto is_due = [&](const FileState& file) {
    return file.status == FileState::Status::kIngested && file.committed &&
           file.committed <= cutoff && !file.archived;
  };
  bool has_forgotten = false;
  for (const auto& [key, file] : checkpoint.files()) {
    if (!is_due(file)) continue;
    has_forgotten = has_forgotten || Checkpoint::IsForgotten(key);
    if (!Checkpoint::IsForgotten(key)) due.emplace_back(key, file);
  }
  // A file may only have seemed gone, as on a disk that was not mounted.
  for (const ObjectInfo& stored : listing.files) {
    if (!has_forgotten || checkpoint.files().contains(stored.key)) continue;
    if (const FileState* file = checkpoint.Find(stored.key); file != nullptr && is_due(*file))
      due.emplace_back(stored.key, *file);
  }
  if (due.empty()) return due;
  std::unordered_map<std::string_view, const ObjectInfo*> stored;
  for (const ObjectInfo& file : listing.files) stored[file.key] = &file;
  std::erase_if(due, [&](const auto& entry) {
    const auto found = stored.find(entry.first);
    return found != stored.end() && found->second->tag != entry.second.tag;
  });
  KeepWhatOthersNeed(checkpoint.folder(), due);
  std::ranges::sort(
      due, {}, [](const auto& entry) { return std::tie(entry.second.committed, entry.first); });
  return due;
}

void SourceCleaner::KeepWhatOthersNeed(const Location& own_checkpoint, FileStates& due) const {
  const Context& context = around_.context;
  for (const StreamEntry& stream : around_.catalog.home().ListStreams()) {
    if (stream.checkpoint == own_checkpoint ||
        (!IsWithin(source_, stream.source) && !IsWithin(stream.source, source_)))
      continue;
    Checkpoint other(context, stream.checkpoint);
    other.Refresh(nullptr);
    // Its owner has deleted it, unless the disk that it is on is not mounted.
    const Location owned = stream.checkpoint.Parent().name() == "_lakesweep"
                               ? stream.checkpoint.Parent().Parent()
                               : stream.checkpoint;
    if (!other.is_started() &&
        (context.store.traits(owned).is_remote || context.store.Stat(owned.Parent())))
      continue;
    const Json stored = ParseJson(stream.filter, "A stream's filter");
    const FileFilter filter{Member<std::string>(stored, "glob"), stored.at("recursive")};
    const size_t kept = std::erase_if(due, [&](const auto& entry) {
      const Location location = source_.Child(entry.first);
      const auto key = location.RelativeTo(stream.source);
      if (!key || !filter.Accepts(*key) || std::ranges::any_of(Split(*key, '/'), IsIgnoredName))
        return false;
      const FileState* known = other.Find(std::string(*key));
      return known == nullptr || known->tag != entry.second.tag ||
             known->status == FileState::Status::kSkippedCorrupted;
    });
    if (kept == 0) continue;
    context.reporter.Warn(
        Format("Kept {} that the stream with the checkpoint {} has yet to load. If that stream is "
               "retired, delete its checkpoint.",
               Count(static_cast<int64_t>(kept), "due file"), stream.checkpoint));
  }
}

void SourceCleaner::Copy(const std::string& key) const {
  ObjectStore& store = around_.context.store;
  const Location from = source_.Child(key);
  const Location to = store.Canonical(*options_.destination).Child(key);
  // The same bytes are there if an earlier move was interrupted.
  if (IsWithin(to, source_) || (store.CopyIfAbsent(from, to) == PutOutcome::kAlreadyExists &&
                                !HaveSameBytes(store, from, to))) {
    throw Failed("CLEAN_SOURCE_DESTINATION_TAKEN",
                 "Cannot move {}: {} is taken, and a move never overwrites.", from, to);
  }
}

void SourceCleaner::CleanBatch(std::span<const FileStates::value_type> due, Result& result) const {
  using Status = DeleteOutcome::Status;
  const Context& context = around_.context;
  const bool moves = options_.mode == CleanMode::kMove;
  // An outcome stays nullopt if the file is ready to be deleted.
  std::vector<std::optional<DeleteOutcome>> outcomes(due.size());
  ParallelFor(
      moves ? due.size() : 0, context.store.traits(source_).concurrency / 2 + 1, [&](size_t i) {
        const auto& [key, file] = due[i];
        try {
          const auto stored = context.store.Stat(source_.Child(key));
          if (stored && stored->tag == file.tag) return Copy(key);
          outcomes[i] = {!stored && context.store.Stat(options_.destination->Child(key))
                             ? Status::kDeleted
                             : Status::kMissing};
          if (stored) outcomes[i] = {Status::kChanged};
        } catch (const Error& error) {
          // Another run has just moved it, and notes that itself.
          outcomes[i] = {error.kind() == ErrorKind::kNotFound ? Status::kChanged : Status::kFailed,
                         error.what()};
        }
      });
  std::vector<ObjectInfo> objects;
  for (size_t i = 0; i < due.size(); ++i) {
    if (!outcomes[i]) objects.push_back({.key = due[i].first, .tag = due[i].second.tag});
  }
  const std::vector<DeleteOutcome> deletes = DeleteSourceFiles(context, source_, objects);
  for (size_t i = 0, next = 0; i < due.size(); ++i) {
    const bool is_copied = moves && (!outcomes[i] || outcomes[i]->status == Status::kDeleted);
    const DeleteOutcome outcome = outcomes[i] ? *outcomes[i] : deletes[next++];
    if (outcome.status == Status::kFailed && result.failures++ == 0)
      result.first_failure = outcome.cause;
    if (outcome.status > Status::kMissing) continue;
    FileState& file = result.archived.emplace_back(due[i]).second;
    file.archived = context.clock.Now();
    // One that somebody else removed is as good as deleted.
    file.archive_mode = is_copied ? CleanMode::kMove : CleanMode::kDelete;
    if (is_copied) file.moved_to = options_.destination->Child(due[i].first).ToString();
  }
}

SourceCleaner::Result SourceCleaner::Clean(const FileStates& due,
                                           const std::function<bool()>& stop) const {
  Result result;
  for (const auto batch : std::views::chunk(due, static_cast<ptrdiff_t>(kFilesPerBatch))) {
    CleanBatch(batch, result);
    if (stop()) break;
  }
  return result;
}

}  // namespace lakesweep::ingest
