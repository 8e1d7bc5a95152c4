#pragma once

#include "datafile/rewrite/chunk_encoder.h"
#include "datafile/rewrite/entry_use.h"

namespace lakesweep {

enum class ChunkContent : uint8_t {
  kValues,
  // Only nulls, with the levels of a group that encloses the source column. For a placeholder: an
  // optional column that records which rows have the group.
  kShapeOnly,
};

// Passes on the kept rows of one column chunk, page by page, as levels and dictionary indices or
// physical values. A page that does not change is copied. The dictionary loses the entries that no
// kept row has. No value changes type on the way, so INT96, legacy lists and unknown logical types
// all survive.
void FilterChunk(const KeptChunk& source, ChunkContent content, ChunkEncoder& encoder);

}  // namespace lakesweep
