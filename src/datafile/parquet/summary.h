#pragma once

#include <map>

#include "datafile/file_scan_task.h"
#include "datafile/parquet/parquet_file.h"

namespace lakesweep {

// Returns the trustworthy footer statistics of one column chunk, as values of `field`'s type.
ColumnSummary SummarizeChunk(const ParquetFile& file, int group, int leaf, const Field& field);

// The same for each page that the page index lists. Empty if it has none, or the column repeats.
std::vector<std::pair<RowRange, ColumnSummary>> SummarizePages(const ParquetFile& file, int group,
                                                               int leaf, const Field& field);

// Of an INT96 column's `rows`, as timestamps. Pages that have been scanned before are not read
// again.
ColumnSummary SummarizeInt96(const ParquetFile& file, int group, int leaf,
                             std::span<const RowRange> rows);

// The summary of one column over more and more rows.
struct GrowingSummary {
  void Add(const ColumnSummary& part, int64_t rows);
  ColumnSummary Finish() const { return is_bounded ? all : ColumnSummary{.nulls = all.nulls}; }

  ColumnSummary all{.nulls = 0};
  bool is_bounded = true;
};

// Opens a file that was just written, and describes it for the table's metadata. `int96` has, by
// leaf, the columns that it need not scan.
WrittenFile SummarizeFile(ObjectStore& store, const FileLayout& layout, const Location& location,
                          const std::map<int, GrowingSummary>& int96 = {});

}  // namespace lakesweep
