#include "ingest/checkpoint.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/digest.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/uuid.h"
#include "lifecycle/vacuum/deleter.h"

namespace lakesweep::ingest {
namespace {

constexpr std::string_view kRecords = "log";
constexpr std::string_view kSnapshots = "snapshots";
constexpr int64_t kMaxRecordBytes = int64_t{16} << 30;
constexpr size_t kCostOfRecord = 100;
constexpr int kMaxTries = 200;

std::string RecordKey(std::string_view folder, int64_t number) {
  return Format("{}/{:020}.jsonl", folder, number);
}

// No path below the source starts with a slash.
std::string HashedKey(std::string_view key) { return "/" + Sha256(key); }

Error Contended() {
  return Retryable("CHECKPOINT_CONTENDED",
                   "Other runs on this checkpoint kept getting ahead. Try again.");
}

}  // namespace

std::string Checkpoint::StreamId() const {
  return kStreamPrefix + facts_.at(fact::kId).get<std::string>();
}

Checkpoint::Listing Checkpoint::List(bool whole) const {
  const auto list = [&](std::string_view name, int64_t from) {
    std::map<int64_t, ObjectInfo> numbered;
    for (ObjectInfo& file : context_.store.ListFolder(
             folder_.Child(name), {.start_after = from > 0 ? Format("{:020}", from) : ""})) {
      const auto number = file.key.ends_with(".jsonl")
                              ? ParseNumber<int64_t>(file.key.substr(0, file.key.find('.')))
                              : std::nullopt;
      file.key = Format("{}/{}", name, file.key);
      if (number) numbered[*number] = std::move(file);
    }
    return numbered;
  };
  // In this order: records are deleted only after the snapshot that replaces them is there.
  Listing listing{.records = list(kRecords, whole ? 0 : last_ + 1)};
  listing.snapshots = list(kSnapshots, 0);
  return listing;
}

CheckpointRecord Checkpoint::Read(const std::string& key) const {
  auto bytes = context_.store.ReadIfExists(folder_.Child(key), kMaxRecordBytes);
  if (!bytes) throw NotFound("CORRUPT_CHECKPOINT", "The checkpoint {} lacks {}.", folder_, key);
  return CheckpointRecord::Decode(*std::move(bytes), folder_.Child(key));
}

void Checkpoint::ReadLog() {
  const Listing listing = List(/*whole=*/false);
  if (!listing.snapshots.empty() && listing.snapshots.rbegin()->first > last_) {
    CheckpointRecord snapshot = Read(listing.snapshots.rbegin()->second.key);
    last_ = listing.snapshots.rbegin()->first;
    batch_ = confirmed_ = snapshot.after;
    open_.clear();
    lost_.clear();
    files_.clear();
    files_.reserve(snapshot.files.size());
    Absorb(std::move(snapshot));
    backlog_ = 0;
  }
  const int64_t newest =
      listing.records.empty() ? last_ : std::max(last_, listing.records.rbegin()->first);
  if (newest - last_ > 2 * std::ssize(listing.records))
    throw NotFound("CORRUPT_CHECKPOINT", "The log of the checkpoint {} has a gap.", folder_);
  std::vector<CheckpointRecord> records(newest - last_);
  ParallelFor(records.size(), context_.store.traits(folder_).concurrency, [&](size_t i) {
    records[i] = Read(RecordKey(kRecords, last_ + 1 + static_cast<int64_t>(i)));
  });
  for (CheckpointRecord& record : records) {
    confirmed_ = std::max(confirmed_, record.after);
    open_[++last_] = std::move(record);
  }
}

void Checkpoint::Absorb(CheckpointRecord record) {
  facts_.update(record.facts);
  backlog_ += kCostOfRecord + record.files.size();
  for (auto& [key, file] : record.files) {
    const auto [known, is_new] = files_.try_emplace(std::move(key), std::move(file));
    // A slower run's record must not overwrite a file's loaded state, or it would be loaded again.
    const bool is_newer =
        record.is_batch || known->second.status == FileState::Status::kSkippedCorrupted ||
        (file.archived &&
         file.tag == known->second.tag);  // NOLINT(bugprone-use-after-move): not moved unless new.
    if (!is_new && is_newer) known->second = std::move(file);
  }
  if (!record.commit_time) return;
  for (FileState& file : files_ | std::views::values) {
    if (file.status == FileState::Status::kIngested && !file.committed)
      file.committed = record.commit_time;
  }
}

void Checkpoint::Resolve(int64_t batch) {
  batch = std::max({batch, confirmed_, batch_});
  // Each committed batch names its predecessor. The other batches up to here lost their race.
  std::set<int64_t> chain;
  for (int64_t link = batch; link > batch_; link = open_.at(link).after) {
    if (!open_.contains(link) || !open_.at(link).is_batch || open_.at(link).after >= link) {
      throw Failed("CORRUPT_CHECKPOINT",
                   "The table has batch {} of this stream, but the checkpoint {} does not. It may "
                   "be an old copy.",
                   link, folder_);
    }
    chain.insert(link);
  }
  for (auto entry = open_.begin(); entry != open_.end();) {
    auto& [number, record] = *entry;
    if (record.is_batch && number > batch) {
      ++entry;
      continue;
    }
    // A commit time is for the files that its writer knew to be in the table.
    if (!record.is_batch && record.after != batch_) record.commit_time.reset();
    if (chain.contains(number)) batch_ = number;
    if (!record.is_batch || chain.contains(number)) {
      Absorb(std::move(record));
    } else {
      lost_.append_range(record.files | std::views::as_rvalue);
    }
    entry = open_.erase(entry);
  }
}

void Checkpoint::CatchUp(Table* table) {
  // The table first, so that every batch it names is in the log that is read.
  if (table != nullptr) table->Refresh();
  for (int attempt = 1;; ++attempt) {
    try {
      ReadLog();
      break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
      if (attempt == 3) throw Failed(error.error_class(), "{}", error.what());
    }
  }
  if (!is_started() && open_.contains(0)) facts_.update(open_[0].facts);
  version_in_table_ = table != nullptr && is_started()
                          ? table->Find<Streaming>()->StreamVersion(StreamId())
                          : std::nullopt;
  Resolve(version_in_table_.value_or(-1));
}

void Checkpoint::Refresh(Table* table) {
  CatchUp(table);
  if (table == nullptr) return;
  if (!version_in_table_ && table->Find<Streaming>()->forgets_streams_after())
    return RequireNoForgottenBatch(*table);
  const int64_t landed = batch_;
  if (version_in_table_.value_or(-1) >= landed ||
      facts_.value(fact::kTableId, "") != table->info().id)
    return;
  // Another run may have committed since we read the table.
  CatchUp(table);
  if (version_in_table_.value_or(-1) >= landed) return;
  throw Refused("CHECKPOINT_AHEAD_OF_TABLE",
                "The checkpoint {} has loaded files that the table lacks, as if the table were put "
                "back from a backup. Put back the checkpoint of that time too.",
                folder_);
}

void Checkpoint::RequireNoForgottenBatch(const Table& table) const {
  for (const auto& [number, record] : open_) {
    if (record.after != batch_ ||
        FromMicros(record.facts.value("time", int64_t{0})) >
            context_.clock.Now() - *table.Find<Streaming>()->forgets_streams_after())
      continue;
    throw Refused("STREAM_STATE_UNKNOWN",
                  "A run was interrupted at batch {0}, and the table may have forgotten since "
                  "whether it landed "
                  "(delta.setTransactionRetentionDuration). If its rows are not in the table, "
                  "delete {1} and any later record.",
                  number, folder_.Child(RecordKey(kRecords, number)));
  }
}

std::optional<int64_t> Checkpoint::TryAppend(const CheckpointRecord& record) {
  const std::string bytes = record.Encode();
  const Location file = folder_.Child(RecordKey(kRecords, last_ + 1));
  if (context_.store.PutIfAbsent(file, bytes) == PutOutcome::kAlreadyExists) return std::nullopt;
  // A record numbered below an existing snapshot would never be read.
  const auto snapshots = context_.store.ListFolder(folder_.Child(kSnapshots),
                                                   {.start_after = Format("{:020}", last_ + 1)});
  if (!snapshots.empty()) return std::nullopt;
  confirmed_ = std::max(confirmed_, record.after);
  open_[++last_] = record;
  return last_;
}

void Checkpoint::Start(Json facts, FileStates files) {
  for (const ObjectInfo& entry : context_.store.ListFolder(folder_)) {
    if (entry.key == kRecords || entry.key == kSnapshots || entry.key.starts_with('.')) continue;
    throw Refused("CHECKPOINT_NOT_EMPTY",
                  "{} holds other files, perhaps Spark's checkpoint, which lakesweep cannot take "
                  "over. Choose an empty folder.",
                  folder_);
  }
  facts[fact::kId] = Uuid::Random().ToString();
  if (last_ < 0 && !TryAppend({.facts = std::move(facts), .files = std::move(files)})) ReadLog();
  Resolve(batch_);
}

void Checkpoint::Note(CheckpointRecord record) {
  record.after = batch_;
  for (int attempt = 0; !TryAppend(record); ++attempt) {
    if (attempt == kMaxTries) throw Contended();
    ReadLog();
  }
  Resolve(batch_);
}

bool Checkpoint::CommitBatch(Table& table, const std::vector<NewFile>& rows, Json facts,
                             FileStates files) {
  facts["time"] = ToMicros(context_.clock.Now());
  facts[fact::kTableId] = table.info().id;
  const CheckpointRecord record{
      .after = batch_, .is_batch = true, .facts = std::move(facts), .files = std::move(files)};
  std::optional<int64_t> number;
  for (int attempt = 0; !(number = TryAppend(record)); ++attempt) {
    if (attempt == kMaxTries) throw Contended();
    ReadLog();
    if (std::max(confirmed_, batch_) > record.after) return false;
  }
  if (!table.Find<Streaming>()->AppendBatch(rows, {StreamId(), *number, version_in_table_}))
    return false;
  version_in_table_ = number;
  Resolve(*number);
  return true;
}

void Checkpoint::Settle() {
  if (batch_ > confirmed_) Note({});
  // A snapshot cannot hold a batch that may yet land.
  if (open_.empty() && backlog_ > std::max<size_t>(5000, files_.size() / 20)) Compact();
}

void Checkpoint::WriteSnapshot() {
  const CheckpointRecord snapshot{
      .after = batch_, .is_batch = true, .facts = facts_, .files = {files_.begin(), files_.end()}};
  static_cast<void>(
      context_.store.PutIfAbsent(folder_.Child(RecordKey(kSnapshots, last_)), snapshot.Encode()));
  backlog_ = 0;
  lost_.clear();
}

void Checkpoint::DeleteUpTo(int64_t number) {
  Listing listing = List(/*whole=*/true);
  if (!listing.snapshots.contains(number)) return;
  listing.records.erase(listing.records.upper_bound(number), listing.records.end());
  listing.snapshots.erase(listing.snapshots.lower_bound(number), listing.snapshots.end());
  std::vector<ObjectInfo> replaced =
      listing.records | std::views::values | std::ranges::to<std::vector>();
  replaced.append_range(listing.snapshots | std::views::values);
  DeleteOwnFiles(context_, folder_, replaced)
      .Warn(context_.reporter, Format("Old records of the checkpoint {}", folder_));
}

void Checkpoint::Compact() {
  WriteSnapshot();
  // Delete only what the previous snapshot supersedes: a slow run may be reading the rest.
  const auto snapshots = List(/*whole=*/false).snapshots;
  const auto ours = snapshots.lower_bound(last_);
  if (ours != snapshots.begin()) DeleteUpTo(std::prev(ours)->first);
}

FileStates Checkpoint::Unlanded() const {
  FileStates files = lost_;
  for (const CheckpointRecord& record : open_ | std::views::values)
    files.append_range(record.files);
  return files;
}

void Checkpoint::Forget(Table& table,
                        const std::function<bool(const std::string&, const FileState&)>& is_due) {
  const auto find_due = [&] {
    std::vector<std::string> keys;
    for (const auto& [key, file] : files_) {
      if (is_due(key, file)) keys.push_back(key);
    }
    return keys;
  };
  const bool has_unlanded = std::ranges::any_of(
      Unlanded(), [&](const auto& entry) { return is_due(entry.first, entry.second); });
  const auto is_abandoned = [&](const CheckpointRecord& record) {
    return FromMicros(record.facts.value("time", int64_t{0})) <
           context_.clock.Now() - std::chrono::days(1);
  };
  // Only committing a later batch ensures that a killed run's batch is never committed.
  if (!open_.empty() && std::ranges::all_of(open_ | std::views::values, is_abandoned) &&
      (has_unlanded || !find_due().empty()))
    std::ignore = CommitBatch(table, {}, Json::object(), {});
  if (!open_.empty()) return;
  if (has_unlanded || !find_due().empty()) {
    // Gives the snapshot a number that no other has.
    Note({});
    if (!open_.empty()) return;
    for (const std::string& key : find_due()) {
      // It may have been forgotten before, and then loaded again.
      FileState& file = files_[HashedKey(key)] = std::move(files_.extract(key).mapped());
      file.moved_to.clear();
    }
    facts_[fact::kForgottenAt] = last_;
    WriteSnapshot();
  }
  // Also after a run that was killed before it had deleted them.
  if (const auto number = Member<int64_t>(facts_, fact::kForgottenAt)) DeleteUpTo(*number);
}

const FileState* Checkpoint::Find(const std::string& key) const {
  auto known = files_.find(key);
  if (known == files_.end() && facts_.contains(fact::kForgottenAt))
    known = files_.find(HashedKey(key));
  return known == files_.end() ? nullptr : &known->second;
}

void Checkpoint::VisitStored(
    const std::function<void(const std::string&, const FileState&)>& visit) const {
  const Listing listing = List(/*whole=*/true);
  for (const auto* numbered : {&listing.records, &listing.snapshots}) {
    for (const ObjectInfo& stored : *numbered | std::views::values) {
      for (const auto& [key, file] : Read(stored.key).files) visit(key, file);
    }
  }
}

std::string Checkpoint::PeekTableId() const {
  const Listing listing = List(/*whole=*/true);
  for (const auto* numbered : {&listing.snapshots, &listing.records}) {
    for (const ObjectInfo& stored : *numbered | std::views::values | std::views::reverse) {
      // The facts are in the first line.
      constexpr int64_t kMostBytes = 4 << 20;
      const std::string start = context_.store.Open(folder_.Child(stored.key))
                                    ->Read(0, std::min(stored.size, kMostBytes));
      const Json header =
          ParseJson(start.substr(0, start.find('\n')), folder_.Child(stored.key).ToString());
      const Json id = header.value(Json::json_pointer("/facts") / fact::kTableId, Json());
      if (id.is_string()) return id;
    }
  }
  return "";
}

}  // namespace lakesweep::ingest
