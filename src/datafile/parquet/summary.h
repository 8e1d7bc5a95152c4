#pragma once

#include "datafile/file_scan_task.h"
#include "datafile/parquet/parquet_file.h"

namespace lakesweep {

// Returns the trustworthy footer statistics of one column chunk, as values of `field`'s type.
ColumnSummary SummarizeChunk(const ParquetFile& file, int group, int leaf, const Field& field);

// Opens a file that was just written, and describes it for the table's metadata.
WrittenFile SummarizeFile(ObjectStore& store, const FileLayout& layout, const Location& location);

}  // namespace lakesweep
