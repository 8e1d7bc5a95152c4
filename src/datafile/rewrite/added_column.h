#pragma once

#include <span>

#include "datafile/data_file.h"
#include "datafile/rewrite/chunk_encoder.h"
#include "datafile/rewrite/output_schema.h"

namespace lakesweep {

// Writes an added column's values for the `kept` rows of one row group.
void FillAddedColumn(const DataFile& file, int group, const AddedColumn& column,
                     std::span<const RowRange> kept, ChunkEncoder& encoder);

}  // namespace lakesweep
