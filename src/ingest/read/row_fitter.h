#pragma once

#include <map>
#include <set>

#include "ingest/read/file_reader.h"

namespace lakesweep::ingest {

// Spark's name for the struct that describes a row's file.
inline constexpr std::string_view kFileColumn = "_metadata";
Field FileColumn();

// Adds a column for each `name=value` folder in `key`, which is the file's path below the source.
void AddFolderColumns(std::string_view key, const ReadOptions& options, Piece& piece);

// Converts a Piece to the stream's columns and types. Thread-safe.
class RowFitter {
 public:
  // A value of the `strict_columns` is never rescued: as NULL, its row would never expire.
  RowFitter(const Schema& columns, const ReadOptions& options,
            std::vector<std::string> strict_columns);

  // The piece's columns that the stream lacks, with their likely types.
  Schema NewColumns(const Piece& piece) const;

  bool describes_files() const { return FindField(columns_, kFileColumn) != nullptr; }

  // Observations about the pieces of one file, by column.
  struct Remarks {
    std::map<std::string, int64_t> rescues;
    // The number columns in which commas or points were seen, where a decimal comma is possible.
    std::set<std::string> with_commas;
    std::set<std::string> with_points;

    // Throws if a column then has both.
    void Merge(const Remarks& other);
  };
  std::shared_ptr<arrow::RecordBatch> Apply(const Piece& piece, const SourceFile& file,
                                            Remarks& remarks) const;

 private:
  const Field* Find(const Column& column) const;
  std::shared_ptr<arrow::Array> Convert(const Field& field, const Column& column,
                                        const Piece& piece, Remarks& remarks,
                                        const std::function<void(int64_t row)>& rescue) const;

  const Schema& columns_;
  const ReadOptions& options_;
  std::vector<std::string> strict_columns_;
  std::map<std::string, const Field*> by_name_;
  std::shared_ptr<arrow::Schema> schema_;
  const Field* rescue_column_ = nullptr;
};

}  // namespace lakesweep::ingest
