#include "datafile/rewrite/chunk_encoder.h"

#include <algorithm>
#include <bit>

#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <zlib.h>

#include "base/arrow_status.h"
#include "datafile/parquet/hadoop_lz4.h"
#include "datafile/parquet/hybrid_encoding.h"
#include "datafile/parquet/parquet_ids.h"
#include "datafile/parquet/snappy_numbers.h"
#include "datafile/rewrite/chunk_copy.h"

namespace lakesweep {
namespace {

using parquet::Encoding;

void AppendLevels(std::span<const int16_t> levels, int16_t max_level, std::string& page) {
  if (max_level == 0) return;
  std::string encoded;
  hybrid::Append(levels, std::bit_width(static_cast<uint16_t>(max_level)), encoded);
  const auto length = static_cast<uint32_t>(encoded.size());
  page.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(encoded);
}

bool HasWideNumbers(const parquet::ColumnDescriptor& column) {
  return column.physical_type() == parquet::Type::INT64 ||
         column.physical_type() == parquet::Type::DOUBLE;
}

// Arrow computes bounds in the type's own order only.
bool HasTypeDefinedOrder(const ParquetFile& file, int leaf) {
  const Thrift* orders = file.footer().Find(ids::file::kColumnOrders);
  return orders == nullptr || orders->items().at(leaf).Find(ids::order::kTypeDefined) != nullptr;
}

template <typename Part>
std::string BytesOf(Part* part) {
  if (part == nullptr) return {};
  const auto buffer = Unwrap(arrow::io::BufferOutputStream::Create());
  part->WriteTo(buffer.get());
  return Unwrap(buffer->Finish())->ToString();
}

}  // namespace

ChunkStyle ChunkStyle::Of(const ParquetFile& file, int group, int leaf) {
  const auto row_group = file.metadata().RowGroup(group);
  const auto chunk = row_group->ColumnChunk(leaf);
  const Thrift& raw = file.chunk(group, leaf);
  return {
      .codec = chunk->compression(),

      // Where the writer left statistics out, that may be to keep values out of the footer.
      .statistics = raw.At(ids::chunk::kMetaData).Find(ids::column::kStatistics) != nullptr &&
                    HasTypeDefinedOrder(file, leaf),
      .page_index = raw.Find(ids::chunk::kOffsetIndexOffset) != nullptr,
      .bloom_filter_bytes = static_cast<uint32_t>(
          std::bit_floor(std::min<size_t>(ReadBloomFilter(file, group, leaf).size(),
                                          parquet::BloomFilter::kMaximumBloomFilterBytes))),
  };
}

ChunkEncoder::ChunkEncoder(const parquet::ColumnDescriptor& column, const ChunkStyle& style,
                           const std::shared_ptr<ObjectSink>& sink)
    : column_(column),
      sink_(*sink),
      has_checksums_(style.page_checksums),
      has_statistics_(style.statistics && column.sort_order() != parquet::SortOrder::UNKNOWN),
      is_snappy_(style.codec == parquet::Compression::SNAPPY),
      is_hadoop_lz4_(style.codec == parquet::Compression::LZ4_HADOOP),
      tries_number_codec_(is_snappy_ && HasWideNumbers(column)) {
  parquet::WriterProperties::Builder builder;
  builder.compression(style.codec);
  if (style.encoding != Encoding::UNKNOWN) builder.disable_dictionary()->encoding(style.encoding);
  // A ColumnWriter makes one block of each page, and lets a page overshoot by a batch of values.
  if (is_hadoop_lz4_) builder.data_pagesize(hadoop_lz4::kBlockBytes);
  if (!style.statistics) builder.disable_statistics();
  if (style.page_index) {
    builder.enable_write_page_index();
    offset_index_ = parquet::OffsetIndexBuilder::Make();
    if (has_statistics_) column_index_ = parquet::ColumnIndexBuilder::Make(&column);
  } else {
    builder.disable_write_page_index();
  }
  if (style.bloom_filter_bytes > 0 && column.physical_type() != parquet::Type::BOOLEAN) {
    auto filter = std::make_unique<parquet::BlockSplitBloomFilter>();
    filter->Init(style.bloom_filter_bytes);
    bloom_filter_ = std::move(filter);
  }
  properties_ = builder.build();
  metadata_ = parquet::ColumnChunkMetaDataBuilder::Make(properties_, &column);
  pages_ = parquet::PageWriter::Open(
      sink, style.codec, metadata_.get(), /*row_group_ordinal=*/-1, /*column_chunk_ordinal=*/-1,
      arrow::default_memory_pool(), /*buffered_row_group=*/false, /*header_encryptor=*/nullptr,
      /*data_encryptor=*/nullptr, style.page_checksums, column_index_.get(), offset_index_.get());
}

ChunkEncoder::~ChunkEncoder() = default;

parquet::ColumnWriter& ChunkEncoder::writer() {
  if (!writer_)
    writer_ = parquet::ColumnWriter::Make(metadata_.get(), std::move(pages_), properties_.get());
  return *writer_;
}

parquet::EncodedStatistics ChunkEncoder::Limited(parquet::EncodedStatistics statistics) const {
  statistics.ApplyStatSizeLimits(parquet::DEFAULT_MAX_STATISTICS_SIZE);
  statistics.set_is_signed(column_.sort_order() == parquet::SortOrder::SIGNED);
  return statistics;
}

void ChunkEncoder::WriteDictionary(const parquet::DictionaryPage& page) {
  if (is_hadoop_lz4_) return WriteLz4Dictionary(page);
  pages_->WriteDictionaryPage(page);
  has_dictionary_ = true;
}

// Arrow's page writer takes no dictionary that is already compressed, so this bypasses it.
void ChunkEncoder::WriteLz4Dictionary(const parquet::DictionaryPage& page) {
  const std::string blocks = hadoop_lz4::Compress(std::string_view(*page.buffer()));
  Thrift entries = Thrift::Struct();
  entries.Set(ids::dictionary_header::kNumValues, Thrift::I32(page.num_values()));
  entries.Set(ids::dictionary_header::kEncoding, Thrift::I32(page.encoding()));
  Thrift header = Thrift::Struct();
  header.Set(ids::page_header::kType, Thrift::I32(parquet::PageType::DICTIONARY_PAGE));
  header.Set(ids::page_header::kUncompressedSize, Thrift::I32(page.size()));
  header.Set(ids::page_header::kCompressedSize, Thrift::I32(std::ssize(blocks)));
  if (has_checksums_) {
    const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(blocks.data()), blocks.size());
    header.Set(ids::page_header::kChecksum, Thrift::I32(static_cast<int32_t>(checksum)));
  }
  header.Set(ids::page_header::kDictionary, std::move(entries));
  const std::string header_bytes = header.Encode();
  own_dictionary_ = {.offset = sink_.position(),
                     .stored_size = std::ssize(header_bytes) + std::ssize(blocks),
                     .plain_size = std::ssize(header_bytes) + page.size(),
                     .encoding = page.encoding()};
  sink_.Append(header_bytes);
  sink_.Append(blocks);
}

void ChunkEncoder::OwnDictionary::AddTo(Thrift& column) const {
  const auto grow = [&](ThriftId id, int64_t size) {
    column.Set(id, Thrift::I64(column.At(id).number() + size));
  };
  grow(ids::column::kTotalCompressedSize, stored_size);
  grow(ids::column::kTotalUncompressedSize, plain_size);
  column.Set(ids::column::kDictionaryPageOffset, Thrift::I64(offset));
  auto& encodings = column.At(ids::column::kEncodings).items();
  if (!std::ranges::contains(encodings, int64_t{encoding}, &Thrift::number))
    encodings.push_back(Thrift::I32(encoding));
  Thrift count = Thrift::Struct();
  count.Set(ids::encoding_stats::kPageType, Thrift::I32(parquet::PageType::DICTIONARY_PAGE));
  count.Set(ids::encoding_stats::kEncoding, Thrift::I32(encoding));
  count.Set(ids::encoding_stats::kCount, Thrift::I32(1));
  auto& counts = column.At(ids::column::kEncodingStats).items();
  counts.insert(counts.begin(), std::move(count));
}

void ChunkEncoder::WritePage(std::span<const int16_t> repetitions,
                             std::span<const int16_t> definitions, Encoding::type encoding,
                             std::string_view values, const parquet::EncodedStatistics& statistics,
                             double old_share) {
  plain_.clear();
  AppendLevels(repetitions, column_.max_repetition_level(), plain_);
  AppendLevels(definitions, column_.max_definition_level(), plain_);
  const int64_t size = std::ssize(plain_) + std::ssize(values);
  CopyPage({Compress(encoding, values, old_share), static_cast<int32_t>(definitions.size()),
            encoding, Encoding::RLE, Encoding::RLE, size},
           repetitions, statistics);
}

// Compresses the levels in `plain_` followed by `values`. A faster codec is used if its ratio is
// about as good as `old_share`, the old file's.
std::shared_ptr<arrow::Buffer> ChunkEncoder::Compress(Encoding::type encoding,
                                                      std::string_view values, double old_share) {
  constexpr double kTolerance = 1.03;
  // A smaller page says little about the next.
  constexpr size_t kTellingBytes = 4096;
  const double share = old_share * kTolerance;
  if (is_snappy_ && share >= 1)
    return std::make_shared<arrow::Buffer>(snappy_numbers::Store(plain_, values, snappy_));
  if (tries_number_codec_ && encoding == Encoding::PLAIN && share > 0 && !values.empty()) {
    const std::string_view stream = snappy_numbers::Compress(plain_, values, snappy_);
    if (static_cast<double>(stream.size()) <=
        share * static_cast<double>(plain_.size() + values.size()))
      return std::make_shared<arrow::Buffer>(stream);
    tries_number_codec_ = values.size() < kTellingBytes;
  }
  if (is_hadoop_lz4_) return arrow::Buffer::FromString(hadoop_lz4::Compress(plain_ += values));
  auto plain = std::make_shared<arrow::Buffer>(plain_ += values);
  if (!pages_->has_compressor()) return plain;
  pages_->Compress(*plain, compressed_.get());
  return compressed_;
}

void ChunkEncoder::CopyPage(const parquet::DataPageV1& page, std::span<const int16_t> repetitions,
                            const parquet::EncodedStatistics& statistics) {
  pages_->WriteDataPage(parquet::DataPageV1(
      page.buffer(), page.num_values(), page.encoding(), page.definition_level_encoding(),
      page.repetition_level_encoding(), page.uncompressed_size(), Limited(statistics), rows_));
  rows_ +=
      column_.max_repetition_level() == 0 ? page.num_values() : std::ranges::count(repetitions, 0);
}

void ChunkEncoder::SetStatistics(const parquet::EncodedStatistics& statistics) {
  metadata_->SetStatistics(Limited(statistics));
}

WrittenChunk ChunkEncoder::Finish(int64_t rows) {
  if (writer_) writer_->Close();
  if ((writer_ ? writer_->rows_written() : rows_) != rows) {
    throw Damaged("CORRUPT_FILE", "A column does not have the rows that its row group declares.");
  }
  if (pages_) pages_->Close(has_dictionary_, /*fallback=*/false);
  WrittenChunk chunk{.column = Thrift::Decode(BytesOf(metadata_.get())).At(ids::chunk::kMetaData),
                     .column_index = BytesOf(omit_bounds_ ? nullptr : column_index_.get()),
                     .offset_index = BytesOf(offset_index_.get()),
                     .bloom_filter = BytesOf(bloom_filter_.get())};
  if (own_dictionary_) own_dictionary_->AddTo(chunk.column);
  if (omit_bounds_ && chunk.column.Find(ids::column::kStatistics) != nullptr) {
    std::erase_if(chunk.column.At(ids::column::kStatistics).items(),
                  [](const Thrift& field) { return field.id() != ids::statistics::kNullCount; });
  }
  return chunk;
}

}  // namespace lakesweep
