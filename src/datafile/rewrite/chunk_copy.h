#pragma once

#include "datafile/parquet/chunk.h"
#include "datafile/parquet/parquet_file.h"
#include "storage/arrow_io.h"

namespace lakesweep {

// Whether the chunk can be copied as bytes: it holds only its own rows' values, and we understand
// all the metadata that points into it. May read its dictionary and indices.
bool CanCopyChunk(const ParquetFile& file, int group, int leaf);

// Copies the chunk's compressed pages, and carries its indexes and bloom filter along.
WrittenChunk CopyChunk(const ParquetFile& file, int group, int leaf, ObjectSink& sink);

}  // namespace lakesweep
