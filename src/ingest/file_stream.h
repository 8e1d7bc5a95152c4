#pragma once

#include <deque>

#include "ingest/batch_loader.h"
#include "ingest/source_cleaner.h"
#include "ingest/stream_report.h"

namespace lakesweep::ingest {

// Loads each new file of a folder exactly once, and cleans up after itself.
class FileStream {
 public:
  struct Definition {
    // A folder, a file, or a folder and a pattern for names.
    std::string source;
    Location checkpoint;
    StreamOptions options;
    Target::Definition target;
  };

  FileStream(const QueryContext& around, Definition definition);

  // Runs the stream once: loads every new file, and cleans up the source files that are due. A bad
  // file is reported, and does not block the others.
  void Run(const StopFlag& stop, StreamReport& report);

  Table* table() const { return target_.table(); }

 private:
  using Queue = std::deque<ObjectInfo>;

  void RequireSeparateFolders(const Location& table) const;
  void Resume(const SourceListing& listing);
  // A skipped file is tried again when it changes, or when the options do.
  std::string SkippedTag(const std::string& tag) const {
    return Format("{}-{:x}", tag, options_.digest);
  }
  bool IsNew(const ObjectInfo& file) const;
  Queue FindNew(const SourceListing& listing);
  void SettleFormat(Queue& files);
  void StampCommitTimes();

  void LoadAll(Queue files, const StopFlag& stop, StreamReport& report);
  std::vector<ObjectInfo> TakeBatch(Queue& files) const;
  // Returns the files that are to be tried again.
  std::vector<ObjectInfo> LoadBatch(const std::vector<ObjectInfo>& files, StreamReport& report);
  void StartColumns(const std::vector<ObjectInfo>& files, StreamReport& report);
  void ExtendColumns(Schema added);
  Schema ReadColumns() const;
  void ReportBad(const ObjectInfo& file, const LoadResult& result, StreamReport& report);
  FileStates PlanCleaning(const SourceListing& listing);
  void FinishCleaning(SourceCleaner::Result result, size_t due, StreamReport& report);

  QueryContext around_;
  const Context& context_;
  StreamOptions options_;
  Location source_;
  Target target_;
  Checkpoint checkpoint_;
  SourceCleaner cleaner_;
  // A file's name decides whether it is read only if the format is inferred.
  bool infers_format_;
  Instant run_started_;
  int64_t prepared_rules_ = -1;
  Schema columns_;
  // By key and tag. A stream that keeps running tries such a file again only when it changes.
  std::set<std::pair<std::string, std::string>> bad_files_;
  std::set<std::string> warnings_;
  // These two cover only the current run.
  FileStates skipped_;
  std::map<std::string, int64_t> rescues_;
};

}  // namespace lakesweep::ingest
