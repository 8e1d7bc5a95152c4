#pragma once

#include <map>
#include <memory>
#include <span>

#include <parquet/column_writer.h>
#include <parquet/properties.h>
#include <parquet/statistics.h>

#include "datafile/parquet/chunk.h"
#include "datafile/parquet/page_codec.h"
#include "datafile/parquet/parquet_file.h"
#include "storage/arrow_io.h"

namespace lakesweep {

// Calls the template `visit` with Arrow's tag for the type.
void VisitPhysicalType(parquet::Type::type type, const auto& visit) {
  switch (type) {
    case parquet::Type::BOOLEAN:
      return visit.template operator()<parquet::BooleanType>();
    case parquet::Type::INT32:
      return visit.template operator()<parquet::Int32Type>();
    case parquet::Type::INT64:
      return visit.template operator()<parquet::Int64Type>();
    case parquet::Type::INT96:
      return visit.template operator()<parquet::Int96Type>();
    case parquet::Type::FLOAT:
      return visit.template operator()<parquet::FloatType>();
    case parquet::Type::DOUBLE:
      return visit.template operator()<parquet::DoubleType>();
    case parquet::Type::BYTE_ARRAY:
      return visit.template operator()<parquet::ByteArrayType>();
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return visit.template operator()<parquet::FLBAType>();
    default:
      throw Damaged("CORRUPT_FILE", "A column has an unknown physical type.");
  }
}

struct ChunkStyle {
  parquet::Compression::type codec = parquet::Compression::SNAPPY;
  // For a ColumnWriter, in place of a dictionary.
  parquet::Encoding::type encoding = parquet::Encoding::UNKNOWN;
  bool statistics = true;
  bool page_index = false;
  bool page_checksums = true;
  bool pages_v2 = false;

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
  // What becomes of a page's body.
  struct Values {
    parquet::Encoding::type encoding = parquet::Encoding::PLAIN;
    std::string_view bytes;
    // The ratio of stored to plain bytes that they had in the old file, or 0.
    double old_share = 0;
    // Memory that ends where `bytes` start, and that may be written to.
    std::span<uint8_t> room_before;
  };
  void WriteDictionary(const Values& entries, int32_t count);
  void WritePage(std::span<const int16_t> repetitions, std::span<const int16_t> definitions,
                 const Values& values, const parquet::EncodedStatistics& statistics);

  enum class Header : uint8_t { kCopied, kWritten };
  // Copies a data page or dictionary of `source`, without reading its body.
  void CopyPage(ObjectReader& source, StoredPage page, Header header, int64_t rows = 0,
                const parquet::EncodedStatistics& statistics = {});
  void SetStatistics(const parquet::EncodedStatistics& statistics);

  // Leaves out min and max. Arrow's ignore NaN, which Spark sorts above all numbers, so Spark would
  // wrongly skip NaN rows.
  void OmitBounds() { omit_bounds_ = true; }
  // Throws unless exactly `rows` rows were written.
  WrittenChunk Finish(int64_t rows);

 private:
  parquet::EncodedStatistics Limited(parquet::EncodedStatistics statistics) const;
  void Write(StoredPage page, std::string_view levels, std::string_view body,
             const parquet::EncodedStatistics& statistics);
  void WriteHeader(StoredPage& page, const parquet::EncodedStatistics& statistics);
  // For a page that has just been written.
  void Account(const StoredPage& page, int64_t rows, const parquet::EncodedStatistics& statistics);

  const parquet::ColumnDescriptor& column_;
  std::shared_ptr<ObjectSink> sink_;
  ChunkStyle style_;
  bool has_statistics_;
  PageCompressor compressor_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::unique_ptr<parquet::ColumnChunkMetaDataBuilder> metadata_;
  std::unique_ptr<parquet::ColumnIndexBuilder> column_index_;
  std::unique_ptr<parquet::OffsetIndexBuilder> offset_index_;
  std::unique_ptr<parquet::BloomFilter> bloom_filter_;
  std::shared_ptr<parquet::ColumnWriter> writer_;
  std::string levels_;

  // Of the pages that did not go through `writer_`.
  struct Totals {
    int64_t rows = 0;
    int64_t values = 0;
    int64_t stored_bytes = 0;
    int64_t plain_bytes = 0;
    int64_t dictionary_offset = 0;
    int64_t data_offset = 0;
    std::map<parquet::Encoding::type, int32_t> dictionaries;
    std::map<parquet::Encoding::type, int32_t> data_pages;
  } totals_;
  bool omit_bounds_ = false;
};

}  // namespace lakesweep
