#pragma once

#include <map>

#include "datafile/parquet/summary.h"
#include "datafile/rewrite/chunk_encoder.h"
#include "datafile/rewrite/output_file.h"
#include "datafile/rewrite/output_schema.h"

namespace lakesweep {

// Carries one file's row groups into a new file. All that it is given must outlive it.
class Splicer {
 public:
  // For a data file: it drops the dropped columns, and adds row ids and partition values as the
  // table needs.
  Splicer(const DataFile& file, const PositionSet& omitted, const ClearedFields& cleared);
  // For a change file.
  Splicer(const DataFile& file, const PositionSet& omitted, const ClearedFields& cleared,
          const std::string& change_type);

  // The new file's, without rows.
  const Thrift& footer() const { return schema_.footer; }
  // Whether the new file has exactly the old one's columns.
  bool keeps_columns() const { return schema_.keeps_leaves && added_.empty(); }
  // Starts a file of that schema. Throws if the table no longer allows it.
  OutputFile Start(std::unique_ptr<ObjectWriter> output) const;

  // Writes nothing for a row group that has no row left.
  void WriteGroup(int group, OutputFile& output) const;
  // The summaries of the kept rows' INT96 columns, by output leaf. Here they cost less than from
  // the new file, since the table has bounds for the old one and some of its pages are known.
  std::map<int, GrowingSummary> SummarizeInt96Columns() const;

 private:
  WrittenChunk WriteChunk(int group, int leaf, std::span<const RowRange> kept, int64_t rows,
                          OutputFile& output) const;
  void ExpectChunks(int group, int leaf, bool only_this) const;
  ChunkStyle NewStyle(int group, int leaf) const;

  const DataFile& file_;
  const ParquetFile& source_;
  const PositionSet& omitted_;
  const ClearedFields& cleared_;
  std::vector<AddedColumn> added_;
  OutputSchema schema_;
};

}  // namespace lakesweep
