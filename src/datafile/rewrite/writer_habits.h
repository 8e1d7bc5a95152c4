#pragma once

#include <parquet/metadata.h>

#include "datafile/parquet/parquet_file.h"

// What is known of the common writers. A file of any other is read wherever these say no.
namespace lakesweep {

inline bool IsByParquetJava(const ParquetFile& file) {
  return file.metadata().created_by().starts_with("parquet-mr version");
}
inline bool IsByArrow(const ParquetFile& file) {
  return file.metadata().created_by().starts_with("parquet-cpp");
}

// Given a dictionary array, pyarrow writes the whole dictionary into every row group, deleted rows'
// values included. It does so only for strings and binaries, and parquet-java never does. The
// footer's Arrow schema proves nothing here, since it can be copied from another file.
inline bool UsesAllEntries(const ParquetFile& file, int leaf) {
  return IsByParquetJava(file) ||
         (IsByArrow(file) && file.column(leaf).physical_type() != parquet::Type::BYTE_ARRAY);
}

// Whether a page's header and index entry tell of that page's values alone, and each page can be
// decoded by itself. Earlier versions took bounds from the whole dictionary or chunk.
inline bool KeepsPagesApart(const ParquetFile& file) {
  const parquet::ApplicationVersion& writer = file.metadata().writer_version();
  const auto is_since = [&](const char* name, int major, int minor) {
    return writer.application_ == name && !writer.VersionLt({name, major, minor, 0});
  };
  return (IsByParquetJava(file) && is_since("parquet-mr", 1, 11)) ||
         is_since("parquet-cpp-arrow", 13, 0);
}

// parquet-java pads a page of deltas from a buffer of 128 that it never clears. So a shorter page
// repeats deltas of the page before it, from which a deleted value could be worked out.
inline bool MayRepeatEarlierPage(parquet::Encoding::type encoding, int64_t values) {
  return values <= 128 && (encoding == parquet::Encoding::DELTA_BINARY_PACKED ||
                           encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY ||
                           encoding == parquet::Encoding::DELTA_BYTE_ARRAY);
}

}  // namespace lakesweep
