#pragma once

#include <memory>

#include <parquet/column_writer.h>
#include <parquet/properties.h>

#include "datafile/chunk.h"
#include "datafile/parquet_file.h"
#include "storage/arrow_io.h"

namespace lakesweep {

struct ChunkStyle {
  parquet::Compression::type codec = parquet::Compression::SNAPPY;
  bool dictionary = true;
  // For values outside the dictionary.
  parquet::Encoding::type encoding = parquet::Encoding::UNKNOWN;
  bool statistics = true;
  bool page_index = false;
  // Zero for no bloom filter.
  uint32_t bloom_filter_bytes = 0;

  // The style that the file's own writer chose for a chunk.
  static ChunkStyle Of(const ParquetFile& file, int group, int leaf);
};

// Encodes one column chunk straight into the new file.
class ChunkEncoder {
 public:
  ChunkEncoder(const parquet::ColumnDescriptor& column, const ChunkStyle& style,
               const std::shared_ptr<ObjectSink>& sink);
  ~ChunkEncoder();

  parquet::ColumnWriter& writer() { return *writer_; }
  // Arrow's bounds pass over NaN, which Spark sorts above all numbers and would then skip.
  void OmitBounds() { omit_bounds_ = true; }
  // Throws unless exactly `rows` rows were written.
  WrittenChunk Finish(int64_t rows);

 private:
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::unique_ptr<parquet::ColumnChunkMetaDataBuilder> metadata_;
  std::unique_ptr<parquet::ColumnIndexBuilder> column_index_;
  std::unique_ptr<parquet::OffsetIndexBuilder> offset_index_;
  std::unique_ptr<parquet::BloomFilter> bloom_filter_;
  std::shared_ptr<parquet::ColumnWriter> writer_;
  bool omit_bounds_ = false;
};

}  // namespace lakesweep
