#pragma once

#include <string>

#include "datafile/parquet/thrift.h"

namespace lakesweep {

// A column chunk whose pages are in the new file. The rest is written later, and may be empty.
struct WrittenChunk {
  // ColumnMetaData, with the pages' new offsets.
  Thrift column;
  std::string column_index;
  std::string offset_index;
  std::string bloom_filter;
};

}  // namespace lakesweep
