#pragma once

#include <span>

#include "datafile/parquet/chunk_pages.h"
#include "datafile/parquet/parquet_file.h"
#include "datafile/rewrite/chunk_encoder.h"

namespace lakesweep {

enum class ChunkContent : uint8_t {
  kValues,
  // Only nulls, with the levels of a group that encloses the source column. For a placeholder: an
  // optional column that records which rows have the group.
  kShapeOnly,
};

// Passes on the `kept` rows of one column chunk, page by page, as levels and dictionary indices or
// physical values. The dictionary loses the entries that no kept row has. No value changes type on
// the way, so INT96, legacy lists and unknown logical types all survive.
void FilterChunk(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
                 std::span<const ChunkClearing> clearings, ChunkContent content,
                 ChunkEncoder& encoder);

}  // namespace lakesweep
