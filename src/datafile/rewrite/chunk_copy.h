#pragma once

#include "datafile/parquet/chunk.h"
#include "datafile/parquet/parquet_file.h"
#include "storage/arrow_io.h"

namespace lakesweep {

// Whether the chunk's bytes hold nothing but its own rows, and we understand all that points
// into them. May read its dictionary and indices.
bool CanCopyChunk(const ParquetFile& file, int group, int leaf);

// Copies the chunk's compressed pages, and carries its indexes and bloom filter along.
WrittenChunk CopyChunk(const ParquetFile& file, int group, int leaf, ObjectSink& sink);

// The chunk's bloom filter with its header, or an empty string.
std::string ReadBloomFilter(const ParquetFile& file, int group, int leaf);

}  // namespace lakesweep
