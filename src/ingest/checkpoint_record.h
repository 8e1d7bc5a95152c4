#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "ingest/stream_options.h"

// The stored form of a stream's checkpoint. See "Stored formats" in docs/architecture.md.
namespace lakesweep::ingest {

struct FileState {
  // Checkpoints store these enumerators' numeric values.
  enum class Status : uint8_t { kIngested, kSkippedCorrupted, kSkippedExisting };

  Status status = Status::kIngested;
  // The size, time and tag of the content that was read.
  int64_t size = 0;
  Instant modified;
  std::string tag;
  Instant discovered;
  Instant processed;
  std::optional<Instant> committed;
  std::optional<Instant> archived;
  CleanMode archive_mode = CleanMode::kOff;
  std::string moved_to;
};

// By path below the source.
using FileStates = std::vector<std::pair<std::string, FileState>>;

struct CheckpointRecord {
  // The newest batch that its writer knew to be in the table, or -1.
  int64_t after = -1;
  // A batch takes effect only once a table commit names it. Any other record does at once.
  bool is_batch = false;
  // Gives this commit time to each ingested file that has none.
  std::optional<Instant> commit_time;
  // Each replaces the stream's fact of that name.
  Json facts = Json::object();
  FileStates files;

  std::string Encode() const;
  // `name` is for errors.
  static CheckpointRecord Decode(std::string bytes, const Location& name);
};

}  // namespace lakesweep::ingest
