#pragma once

#include <memory>
#include <optional>
#include <span>

#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/properties.h>

#include "datafile/parquet/chunk.h"
#include "datafile/parquet/parquet_file.h"
#include "storage/arrow_io.h"

namespace lakesweep {

struct ChunkStyle {
  parquet::Compression::type codec = parquet::Compression::SNAPPY;
  // For a ColumnWriter, in place of a dictionary.
  parquet::Encoding::type encoding = parquet::Encoding::UNKNOWN;
  bool statistics = true;
  bool page_index = false;
  bool page_checksums = true;

  // Zero for no bloom filter.
  uint32_t bloom_filter_bytes = 0;

  // The style that the file's own writer chose for a chunk.
  static ChunkStyle Of(const ParquetFile& file, int group, int leaf);
};

// Writes one column chunk straight into the new file: either from values, through `writer()`, or
// from ready pages.
class ChunkEncoder {
 public:
  ChunkEncoder(const parquet::ColumnDescriptor& column, const ChunkStyle& style,
               const std::shared_ptr<ObjectSink>& sink);
  ~ChunkEncoder();

  const parquet::ColumnDescriptor& column() const { return column_; }
  parquet::ColumnWriter& writer();

  // A caller that writes pages must compute the statistics and fill the bloom filter, if not null.
  bool has_statistics() const { return has_statistics_; }
  parquet::BloomFilter* bloom_filter() const { return bloom_filter_.get(); }
  void WriteDictionary(const parquet::DictionaryPage& page);
  // `old_share` is these values' compression ratio in the old file, or 0 if there is none.
  void WritePage(std::span<const int16_t> repetitions, std::span<const int16_t> definitions,
                 parquet::Encoding::type encoding, std::string_view values,
                 const parquet::EncodedStatistics& statistics, double old_share = 0);
  // `page` is compressed already.
  void CopyPage(const parquet::DataPageV1& page, std::span<const int16_t> repetitions,
                const parquet::EncodedStatistics& statistics);
  void SetStatistics(const parquet::EncodedStatistics& statistics);

  // Leaves out min and max. Arrow's ignore NaN, which Spark sorts above all numbers, so Spark would
  // wrongly skip NaN rows.
  void OmitBounds() { omit_bounds_ = true; }
  // Throws unless exactly `rows` rows were written.
  WrittenChunk Finish(int64_t rows);

 private:
  // A dictionary page that we wrote ourselves, so that Arrow's chunk metadata lacks it.
  struct OwnDictionary {
    int64_t offset;
    int64_t stored_size;
    int64_t plain_size;
    parquet::Encoding::type encoding;

    void AddTo(Thrift& column) const;
  };

  void WriteLz4Dictionary(const parquet::DictionaryPage& page);
  parquet::EncodedStatistics Limited(parquet::EncodedStatistics statistics) const;
  std::shared_ptr<arrow::Buffer> Compress(parquet::Encoding::type encoding, std::string_view values,
                                          double old_share);

  const parquet::ColumnDescriptor& column_;
  ObjectSink& sink_;
  bool has_checksums_;
  bool has_statistics_;
  bool is_snappy_;
  bool is_hadoop_lz4_;
  bool tries_number_codec_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::unique_ptr<parquet::ColumnChunkMetaDataBuilder> metadata_;
  std::unique_ptr<parquet::ColumnIndexBuilder> column_index_;
  std::unique_ptr<parquet::OffsetIndexBuilder> offset_index_;
  std::unique_ptr<parquet::BloomFilter> bloom_filter_;
  std::unique_ptr<parquet::PageWriter> pages_;
  std::shared_ptr<parquet::ColumnWriter> writer_;
  // A page before and after compression. Each page reuses their memory.
  std::string plain_;
  std::string snappy_;
  std::shared_ptr<arrow::ResizableBuffer> compressed_ = parquet::AllocateBuffer();
  int64_t rows_ = 0;
  bool has_dictionary_ = false;
  std::optional<OwnDictionary> own_dictionary_;
  bool omit_bounds_ = false;
};

}  // namespace lakesweep
