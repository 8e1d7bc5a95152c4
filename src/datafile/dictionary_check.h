#pragma once

#include "datafile/parquet_file.h"

namespace lakesweep {

// Whether the chunk's dictionary may hold a value that none of its rows has. Given a dictionary
// array, pyarrow writes the whole dictionary into every row group, deleted rows' values included.
bool MayHaveUnusedEntries(const ParquetFile& file, int group, int leaf);

}  // namespace lakesweep
