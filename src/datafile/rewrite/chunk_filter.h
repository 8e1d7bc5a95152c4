#pragma once

#include <span>

#include "datafile/parquet/parquet_file.h"
#include "datafile/rewrite/chunk_encoder.h"

namespace lakesweep {

enum class ChunkContent : uint8_t {
  kValues,
  // For an optional column in one of the source's enclosing groups: that group's shape, all null.
  kShapeOnly,
};

// Passes on the `kept` rows of one column chunk, page by page, as levels and dictionary indices or
// physical values. The dictionary loses the entries that no kept row has. No value changes type on
// the way, so INT96, legacy lists and unknown logical types all survive.
void FilterChunk(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
                 ChunkContent content, ChunkEncoder& encoder);

}  // namespace lakesweep
