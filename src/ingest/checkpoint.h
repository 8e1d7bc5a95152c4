#pragma once

#include <map>
#include <unordered_map>

#include "ingest/checkpoint_record.h"
#include "lifecycle/context.h"

namespace lakesweep::ingest {

// The keys of a stream's "facts": the named values that its checkpoint stores.
namespace fact {
inline constexpr const char* kId = "id";
inline constexpr const char* kSource = "source";
inline constexpr const char* kTable = "table";
inline constexpr const char* kTableId = "tableId";
inline constexpr const char* kFormat = "format";
// The columns of a streaming table's query input, as an Arrow schema in Base64.
inline constexpr const char* kColumns = "columns";
// The number of the last snapshot that replaced paths by their hashes.
inline constexpr const char* kForgottenAt = "forgottenAt";
inline constexpr const char* kSourceId = "sourceId";
inline constexpr const char* kSourceVersion = "sourceVersion";
}  // namespace fact

// The prefix of our streams' ids in a table (Delta's `txn.appId`).
inline constexpr const char* kStreamPrefix = "lakesweep-";

// What a stream has loaded: a log of numbered records, which only grows, and snapshots of it.
//
// A batch is recorded here first. The table commit then stores the record's number as the stream's
// transaction version, provided that this version has not changed since the batch was planned. So
// the table alone decides which batches are committed, despite crashes and concurrent runs.
class Checkpoint {
 public:
  Checkpoint(const Context& context, Location folder)
      : context_(context), folder_(std::move(folder)) {}

  // Catches up with the log, and with `table` if there is one, which it refreshes first.
  void Refresh(Table* table);

  // Records the stream's start, unless another run just has.
  void Start(Json facts, FileStates files);
  // Records something other than a batch.
  void Note(CheckpointRecord record);
  // Returns false if another run has committed since the last Refresh; the rows are then in no
  // commit. If it throws, they may be.
  [[nodiscard]] bool CommitBatch(Table& table, const std::vector<NewFile>& rows, Json facts,
                                 FileStates files);
  // Records that the last batch is committed, since the table may forget its transaction version.
  // Compacts the log if it has grown long.
  void Settle();
  // Replaces the paths that `is_due` picks by hashes, and deletes every record that contains them.
  // Does nothing while a recorded batch may still be committed; after a day, it commits an empty
  // batch to rule that out.
  void Forget(Table& table,
              const std::function<bool(const std::string& key, const FileState&)>& is_due);

  // Looks a file up by its path, or by that path's hash. Null if the stream has not seen it.
  const FileState* Find(const std::string& key) const;
  static bool IsForgotten(std::string_view key) { return key.starts_with('/'); }
  // The files of batches that lost to a concurrent run, or whose outcome is still unknown.
  FileStates Unlanded() const;
  // Visits each file of each stored record, committed or not.
  void VisitStored(
      const std::function<void(const std::string& key, const FileState&)>& visit) const;
  // Returns the target table's id without reading the whole log. Empty if there is no table yet.
  std::string PeekTableId() const;
  Location source() const {
    return folder_.ResolveUri(facts_.at(fact::kSource).get<std::string>());
  }

  bool is_started() const { return facts_.contains(fact::kId); }
  const Location& folder() const { return folder_; }
  const Json& facts() const { return facts_; }
  const std::unordered_map<std::string, FileState>& files() const { return files_; }

 private:
  struct Listing {
    std::map<int64_t, ObjectInfo> records;
    std::map<int64_t, ObjectInfo> snapshots;
  };

  Listing List(bool whole) const;
  std::string StreamId() const;
  CheckpointRecord Read(const std::string& key) const;
  void ReadLog();
  void CatchUp(Table* table);
  void RequireNoForgottenBatch(const Table& table) const;
  void Resolve(int64_t batch);
  void Absorb(CheckpointRecord record);
  std::optional<int64_t> TryAppend(const CheckpointRecord& record);
  void WriteSnapshot();
  // Deletes the records and snapshots that snapshot `number` supersedes, if that snapshot exists.
  void DeleteUpTo(int64_t number);
  void Compact();

  const Context& context_;
  Location folder_;
  Json facts_ = Json::object();
  std::unordered_map<std::string, FileState> files_;
  // The number of the newest record read, and the records whose outcome is still unknown.
  int64_t last_ = -1;
  std::map<int64_t, CheckpointRecord> open_;
  // The files of the batches since the last snapshot that can no longer be committed.
  FileStates lost_;
  // The newest committed batch, and the newest that the log itself records as committed.
  int64_t batch_ = -1;
  int64_t confirmed_ = -1;
  std::optional<int64_t> version_in_table_;
  // Roughly what it costs to read the records since the last snapshot, in files.
  size_t backlog_ = 0;
};

}  // namespace lakesweep::ingest
