#pragma once

#include <span>

#include "ingest/checkpoint_record.h"
#include "ingest/read/inference.h"
#include "ingest/read/row_fitter.h"
#include "ingest/target.h"

namespace lakesweep::ingest {

struct LoadResult {
  enum class Outcome : uint8_t {
    kLoaded,
    kBad,
    kNeedsColumns,
    kLater,  // The file vanished, or changed while it was read.
  };
  Outcome outcome = Outcome::kLater;
  // The size and tag of the content that was read.
  int64_t size = 0;
  std::string tag;
  std::optional<Error> error;
  Schema new_columns;
  RowFitter::Remarks remarks;
  // Of the new columns.
  Tallies tallies;
};

// Reads source files into data files. A file that is not kLoaded leaves no row in them. A failure
// of the storage throws.
class BatchLoader {
 public:
  BatchLoader(const Context& context, Location source, const ReadOptions& options,
              const Schema& columns, std::vector<std::string> strict_columns = {});

  // Infers each file's columns from its start. Writes nothing.
  std::vector<LoadResult> Sample(std::span<const ObjectInfo> files) const;
  std::vector<LoadResult> Load(std::span<const ObjectInfo> files, const Target& target,
                               std::vector<NewFile>& written) const;

 private:
  using Emit = std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>;
  // Returns false to stop reading.
  using PieceVisitor = std::function<bool(const Piece&, const SourceFile&, LoadResult&)>;

  LoadResult Visit(const ObjectInfo& file, int threads, const PieceVisitor& visit) const;
  LoadResult Read(const ObjectInfo& file, int threads, const Target& target,
                  const Emit& emit) const;
  int ThreadsForSmallFiles() const;
  // Loads `files` together if they are tiny JSON files that need no special handling. Otherwise
  // does nothing.
  void LoadTogether(std::span<const ObjectInfo> files, const Target& target, RowSink& sink,
                    std::span<LoadResult> results) const;

  const Context& context_;
  Location source_;
  const ReadOptions& options_;
  // The columns that can come from a file's content.
  Schema file_columns_;
  RowFitter fitter_;
};

}  // namespace lakesweep::ingest
