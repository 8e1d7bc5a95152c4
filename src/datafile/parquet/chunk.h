#pragma once

#include <string>

#include "datafile/parquet/thrift.h"

namespace lakesweep {

// A column chunk whose pages have been written to the new file. Its indexes and bloom filter are
// written later, and may be empty.
struct WrittenChunk {
  // ColumnMetaData, with the pages' new offsets.
  Thrift column;
  std::string column_index;
  std::string offset_index;
  std::string bloom_filter;
};

}  // namespace lakesweep
