#pragma once

#include <functional>
#include <memory>
#include <span>

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include "datafile/position_set.h"

// Arrow decodes values, but we read and decompress the pages for it.
namespace lakesweep {

class ParquetFile;

// With `only`, it leaves out the pages outside those rows. Each page must then lie wholly inside or
// outside, and the column must not repeat.
std::unique_ptr<parquet::PageReader> OpenPlainPages(const ParquetFile& file, int group, int leaf,
                                                    std::span<const RowRange> only);

// `group` is numbered as in the reader's `metadata`.
using PageOpener = std::function<std::unique_ptr<parquet::PageReader>(int group, int leaf)>;
std::unique_ptr<parquet::ParquetFileReader> OpenArrowReader(
    std::shared_ptr<parquet::FileMetaData> metadata, PageOpener open);

}  // namespace lakesweep
