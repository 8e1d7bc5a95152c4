#pragma once

#include <atomic>

#include "ingest/checkpoint.h"
#include "ingest/target.h"

namespace lakesweep::ingest {

// Moves or deletes the source files that are due.
class SourceCleaner {
 public:
  SourceCleaner(const QueryContext& around, Location source, CleanOptions options)
      : around_(around), source_(std::move(source)), options_(std::move(options)) {}

  // Refuses a source or destination that must not be cleaned or written to.
  void RequireSafe(const SourceListing& listing) const;

  // The loaded files whose retention has passed, unless they have changed since or another stream
  // of this home has yet to load them.
  FileStates Plan(const Checkpoint& checkpoint, const SourceListing& listing) const;

  struct Result {
    // The new states of the files that were moved or deleted.
    FileStates archived;
    int64_t failures = 0;
    std::string first_failure;
  };
  // Does a first batch, and more until `stop` says so. It may run beside the loading.
  Result Clean(const FileStates& due, const std::function<bool()>& stop) const;

 private:
  void RequireUsableDestination() const;
  void KeepWhatOthersNeed(const Location& own_checkpoint, FileStates& due) const;
  void CleanBatch(std::span<const FileStates::value_type> due, Result& result) const;
  void Copy(const std::string& key) const;

  QueryContext around_;
  Location source_;
  CleanOptions options_;
};

}  // namespace lakesweep::ingest
