#pragma once

#include <memory>

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

namespace lakesweep {

class ParquetFile;

// A column chunk's pages as they are stored, still compressed.
std::unique_ptr<parquet::PageReader> OpenStoredPages(const ParquetFile& file, int group, int leaf);

// Arrow's reader of `file`, which must outlive it, but with our own decompression of Hadoop's LZ4.
std::unique_ptr<parquet::ParquetFileReader> OpenPlainPages(
    const ParquetFile& file, std::shared_ptr<parquet::FileMetaData> metadata);

}  // namespace lakesweep
