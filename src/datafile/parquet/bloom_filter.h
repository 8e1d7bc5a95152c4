#pragma once

#include <functional>
#include <string>

#include "datafile/parquet/parquet_file.h"
#include "datafile/value.h"

namespace lakesweep {

// A chunk's bloom filter with its header, or an empty string.
std::string ReadBloomFilter(const ParquetFile& file, int group, int leaf);

// False only for a value that no row has.
using ValueProbe = std::function<bool(const Value&)>;
// Null unless the chunk has a readable filter, and stores the integers or text of `field`.
ValueProbe OpenBloomFilter(const ParquetFile& file, int group, int leaf, const Field& field);

}  // namespace lakesweep
