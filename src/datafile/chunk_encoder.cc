#include "datafile/chunk_encoder.h"

#include <algorithm>
#include <bit>

#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include "base/arrow_status.h"
#include "datafile/chunk_copy.h"
#include "datafile/parquet_ids.h"

namespace lakesweep {
namespace {

using parquet::Encoding;

// A dictionary that overflowed, or that makes up most of its chunk, is not worth hashing for.
bool DictionaryPaidOff(const parquet::ColumnChunkMetaData& chunk) {
  const bool overflowed = std::ranges::any_of(chunk.encoding_stats(), [](const auto& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           pages.encoding != Encoding::PLAIN_DICTIONARY &&
           pages.encoding != Encoding::RLE_DICTIONARY;
  });
  if (overflowed) return false;
  if (!chunk.has_dictionary_page() || chunk.dictionary_page_offset() <= 0) {
    return std::ranges::contains(chunk.encodings(), Encoding::PLAIN_DICTIONARY) ||
           std::ranges::contains(chunk.encodings(), Encoding::RLE_DICTIONARY);
  }
  // In a small chunk the dictionary's share says nothing, as the indices may be a single run.
  constexpr int64_t kSmallBytes = 64 << 10;
  const int64_t size = chunk.data_page_offset() - chunk.dictionary_page_offset();
  return size < kSmallBytes || size < chunk.total_compressed_size() / 3 * 2;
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
  ChunkStyle style{
      .codec = chunk->compression(),
      .dictionary = DictionaryPaidOff(*chunk),
      // Where the writer left statistics out, that may be to keep values out of the footer.
      .statistics = raw.At(ids::chunk::kMetaData).Find(ids::column::kStatistics) != nullptr &&
                    HasTypeDefinedOrder(file, leaf),
      .page_index = raw.Find(ids::chunk::kOffsetIndexOffset) != nullptr,
      .bloom_filter_bytes = static_cast<uint32_t>(
          std::bit_floor(std::min<size_t>(ReadBloomFilter(file, group, leaf).size(),
                                          parquet::BloomFilter::kMaximumBloomFilterBytes))),
  };
  // DELTA_BYTE_ARRAY comes last, since some writers also list the encodings it is made of.
  for (const auto encoding : {Encoding::BYTE_STREAM_SPLIT, Encoding::DELTA_BINARY_PACKED,
                              Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY}) {
    if (std::ranges::contains(chunk->encodings(), encoding)) style.encoding = encoding;
  }
  return style;
}

ChunkEncoder::ChunkEncoder(const parquet::ColumnDescriptor& column, const ChunkStyle& style,
                           const std::shared_ptr<ObjectSink>& sink) {
  parquet::WriterProperties::Builder builder;
  builder.compression(style.codec);
  if (!style.dictionary) builder.disable_dictionary();
  if (style.encoding != Encoding::UNKNOWN) builder.encoding(style.encoding);
  if (!style.statistics) builder.disable_statistics();
  if (style.page_index) {
    builder.enable_write_page_index();
    offset_index_ = parquet::OffsetIndexBuilder::Make();
    if (style.statistics && column.sort_order() != parquet::SortOrder::UNKNOWN) {
      column_index_ = parquet::ColumnIndexBuilder::Make(&column);
    }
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
  auto pages = parquet::PageWriter::Open(
      sink, style.codec, metadata_.get(), /*row_group_ordinal=*/-1, /*column_chunk_ordinal=*/-1,
      arrow::default_memory_pool(), /*buffered_row_group=*/false, /*header_encryptor=*/nullptr,
      /*data_encryptor=*/nullptr, /*page_write_checksum_enabled=*/true, column_index_.get(),
      offset_index_.get());
  writer_ = parquet::ColumnWriter::Make(metadata_.get(), std::move(pages), properties_.get(),
                                        bloom_filter_.get());
}

ChunkEncoder::~ChunkEncoder() = default;

WrittenChunk ChunkEncoder::Finish(int64_t rows) {
  writer_->Close();
  if (writer_->rows_written() != rows) {
    throw Failed("CORRUPT_FILE", "A column does not have the rows that its row group declares.");
  }
  WrittenChunk chunk{.column = Thrift::Decode(BytesOf(metadata_.get())).At(ids::chunk::kMetaData),
                     .column_index = BytesOf(omit_bounds_ ? nullptr : column_index_.get()),
                     .offset_index = BytesOf(offset_index_.get()),
                     .bloom_filter = BytesOf(bloom_filter_.get())};
  if (omit_bounds_ && chunk.column.Find(ids::column::kStatistics) != nullptr) {
    std::erase_if(chunk.column.At(ids::column::kStatistics).items(),
                  [](const Thrift& field) { return field.id() != ids::statistics::kNullCount; });
  }
  return chunk;
}

}  // namespace lakesweep
