#pragma once

#include <span>
#include <vector>

#include "datafile/parquet/stored_pages.h"
#include "datafile/position_set.h"

namespace lakesweep {

class ParquetFile;

struct IndexedPage {
  int64_t offset = 0;
  // As positions in the file.
  RowRange rows;
  StatedBounds bounds;
};

// A chunk's offset index, with the bounds from its column index. Empty if it has none that makes
// sense.
std::vector<IndexedPage> ReadPageIndex(const ParquetFile& file, int group, int leaf);
// The bytes of one of the two indexes, or an empty string.
std::string ReadIndex(const ParquetFile& file, const Thrift& chunk, ThriftId offset_id,
                      ThriftId length_id);

// INT96 has no usable statistics. This reads the `rows` of such a column, which must not repeat,
// and gives each of their pages with its bounds as INT64 microseconds.
std::vector<IndexedPage> ScanInt96(const ParquetFile& file, int group, int leaf,
                                   std::span<const RowRange> rows);

}  // namespace lakesweep
