#pragma once

#include "datafile/file_scan_task.h"
#include "datafile/parquet/parquet_file.h"

namespace lakesweep {

// What the footer reliably says of one column chunk, in the terms of `field`.
ColumnSummary SummarizeChunk(const ParquetFile& file, int group, int leaf, const Field& field);

// Opens a file that was just written, and describes it for the table's metadata.
WrittenFile SummarizeFile(ObjectStore& store, const FileLayout& layout, const Location& location);

}  // namespace lakesweep
