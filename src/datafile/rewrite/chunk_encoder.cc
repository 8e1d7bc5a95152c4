#include "datafile/rewrite/chunk_encoder.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/size_statistics.h>

#include "base/arrow_status.h"
#include "datafile/parquet/bloom_filter.h"
#include "datafile/parquet/hadoop_lz4.h"
#include "datafile/parquet/hybrid_encoding.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

using parquet::Encoding;

// Returns how many bytes the levels take. In version 1 their length comes before them.
int32_t AppendLevels(std::span<const int16_t> levels, int16_t max_level, bool is_v2,
                     std::string& page) {
  if (max_level == 0) return 0;
  uint32_t length = 0;
  const size_t start = page.size() + (is_v2 ? 0 : sizeof(length));
  page.resize(start);
  hybrid::Append(levels, std::bit_width(static_cast<uint16_t>(max_level)), page);
  length = page.size() - start;
  if (!is_v2) std::memcpy(&page[start - sizeof(length)], &length, sizeof(length));
  return static_cast<int32_t>(length);
}

int32_t PageSize(size_t bytes) {
  if (bytes <= INT32_MAX) return static_cast<int32_t>(bytes);
  throw Refused("LIMIT_EXCEEDED", "A page would be larger than 2 GiB.");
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
  StoredPages pages = file.OpenPages(group, leaf);
  StoredPage first = pages.Next().value_or(StoredPage());
  if (!first.is_data()) first = pages.Next().value_or(first);
  const Thrift& raw = file.chunk(group, leaf);
  return {
      .codec = file.compression(group, leaf),

      // Where the writer left statistics out, that may be to keep values out of the footer.
      .statistics = raw.At(ids::chunk::kMetaData).Find(ids::column::kStatistics) != nullptr &&
                    HasTypeDefinedOrder(file, leaf),
      .page_index = raw.Find(ids::chunk::kOffsetIndexOffset) != nullptr,
      .page_checksums = first.checksum.has_value(),
      .pages_v2 = first.is_v2(),
      .bloom_filter_bytes = static_cast<uint32_t>(
          std::bit_floor(std::min<size_t>(ReadBloomFilter(file, group, leaf).size(),
                                          parquet::BloomFilter::kMaximumBloomFilterBytes))),
  };
}

ChunkEncoder::ChunkEncoder(const parquet::ColumnDescriptor& column, const ChunkStyle& style,
                           const std::shared_ptr<ObjectSink>& sink)
    : column_(column),
      sink_(sink),
      style_(style),
      has_statistics_(style.statistics && column.sort_order() != parquet::SortOrder::UNKNOWN),
      compressor_(style.codec, column.physical_type()) {
  parquet::WriterProperties::Builder builder;
  builder.compression(style.codec);
  if (style.encoding != Encoding::UNKNOWN) builder.disable_dictionary()->encoding(style.encoding);
  // A ColumnWriter makes one block of each page, and lets a page overshoot by a batch of values.
  if (style.codec == parquet::Compression::LZ4_HADOOP)
    builder.data_pagesize(hadoop_lz4::kBlockBytes);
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
}

ChunkEncoder::~ChunkEncoder() = default;

parquet::ColumnWriter& ChunkEncoder::writer() {
  if (writer_) return *writer_;
  auto pages = parquet::PageWriter::Open(
      sink_, style_.codec, metadata_.get(), /*row_group_ordinal=*/-1, /*column_chunk_ordinal=*/-1,
      arrow::default_memory_pool(), /*buffered_row_group=*/false, /*header_encryptor=*/nullptr,
      /*data_encryptor=*/nullptr, style_.page_checksums, column_index_.get(), offset_index_.get());
  writer_ = parquet::ColumnWriter::Make(metadata_.get(), std::move(pages), properties_.get());
  return *writer_;
}

parquet::EncodedStatistics ChunkEncoder::Limited(parquet::EncodedStatistics statistics) const {
  statistics.ApplyStatSizeLimits(parquet::DEFAULT_MAX_STATISTICS_SIZE);
  statistics.set_is_signed(column_.sort_order() == parquet::SortOrder::SIGNED);
  return statistics;
}

void ChunkEncoder::WriteDictionary(const Values& entries, int32_t count) {
  Write({.type = parquet::PageType::DICTIONARY_PAGE,
         .plain_size = PageSize(entries.bytes.size()),
         .value_count = count,
         .encoding = entries.encoding},
        "", compressor_.Compress("", entries.bytes, /*is_plain_encoded=*/true, entries.old_share),
        {});
}

void ChunkEncoder::WritePage(std::span<const int16_t> repetitions,
                             std::span<const int16_t> definitions, const Values& values,
                             const parquet::EncodedStatistics& statistics) {
  const bool is_v2 = style_.pages_v2;
  const int16_t present = column_.max_definition_level();
  levels_.clear();
  StoredPage page{.type = is_v2 ? parquet::PageType::DATA_PAGE_V2 : parquet::PageType::DATA_PAGE,
                  .value_count = static_cast<int32_t>(definitions.size()),
                  .encoding = values.encoding};
  page.repetition_bytes = AppendLevels(repetitions, column_.max_repetition_level(), is_v2, levels_);
  page.definition_bytes = AppendLevels(definitions, present, is_v2, levels_);
  page.plain_size = PageSize(levels_.size() + values.bytes.size());
  page.row_count = column_.max_repetition_level() == 0
                       ? page.value_count
                       : static_cast<int32_t>(std::ranges::count(repetitions, 0));
  const auto compress = [&](std::string_view head) {
    return compressor_.Compress(head, values.bytes, values.encoding == Encoding::PLAIN,
                                values.old_share);
  };
  if (is_v2) {
    page.null_count =
        present == 0
            ? 0
            : page.value_count - static_cast<int32_t>(std::ranges::count(definitions, present));
    page.is_compressed = !compressor_.is_none() && !values.bytes.empty();
    return Write(page, levels_, page.is_compressed ? compress("") : values.bytes, statistics);
  }
  std::string_view head = levels_;
  if (head.size() <= values.room_before.size()) {
    const std::span<uint8_t> place = values.room_before.last(head.size());
    std::ranges::copy(AsBytes(head), place.begin());
    head = AsText(place);
  }
  Write(page, "", compress(head), statistics);
}

void ChunkEncoder::Write(StoredPage page, std::string_view levels, std::string_view body,
                         const parquet::EncodedStatistics& statistics) {
  page.stored_size = PageSize(levels.size() + body.size());
  if (style_.page_checksums) page.checksum = Checksum(AsBytes(body), Checksum(AsBytes(levels)));
  WriteHeader(page, statistics);
  sink_->Append(levels);
  sink_->Append(body);
  Account(page, page.row_count, statistics);
}

void ChunkEncoder::CopyPage(ObjectReader& source, StoredPage page, Header header, int64_t rows,
                            const parquet::EncodedStatistics& statistics) {
  const int64_t body = page.offset + page.header_size;
  if (header == Header::kCopied) {
    sink_->AppendCopy(source, page.offset, page.header_size);
  } else {
    WriteHeader(page, statistics);
  }
  sink_->AppendCopy(source, body, page.stored_size);
  Account(page, rows, statistics);
}

void ChunkEncoder::WriteHeader(StoredPage& page, const parquet::EncodedStatistics& statistics) {
  page.bounds = {};
  if (has_statistics_ && !column_index_ && statistics.has_null_count) {
    const parquet::EncodedStatistics limited = Limited(statistics);
    if (limited.has_min && limited.has_max && !omit_bounds_)
      page.bounds = {limited.min(), limited.max()};
    page.bounds.nulls = limited.null_count;
  }
  const std::string header = page.EncodeHeader();
  page.header_size = std::ssize(header);
  sink_->Append(header);
}

void ChunkEncoder::Account(const StoredPage& page, int64_t rows,
                           const parquet::EncodedStatistics& statistics) {
  const int32_t size = PageSize(page.header_size + page.stored_size);
  const int64_t offset = sink_->position() - size;
  totals_.stored_bytes += size;
  totals_.plain_bytes += page.header_size + page.plain_size;
  if (!page.is_data()) {
    totals_.dictionary_offset = offset;
    ++totals_.dictionaries[page.encoding];
    return;
  }
  if (totals_.data_pages.empty()) totals_.data_offset = offset;
  ++totals_.data_pages[page.encoding];
  if (offset_index_) offset_index_->AddPage(offset, size, totals_.rows);
  if (column_index_) column_index_->AddPage(Limited(statistics), {});
  totals_.rows += rows;
  totals_.values += page.value_count;
}

void ChunkEncoder::SetStatistics(const parquet::EncodedStatistics& statistics) {
  metadata_->SetStatistics(Limited(statistics));
}

WrittenChunk ChunkEncoder::Finish(int64_t rows) {
  if (writer_) writer_->Close();
  if ((writer_ ? writer_->rows_written() : totals_.rows) != rows) {
    throw Damaged("CORRUPT_FILE", "A column does not have the rows that its row group declares.");
  }
  if (!writer_) {
    if (column_index_) column_index_->Finish();
    if (offset_index_) offset_index_->Finish(/*final_position=*/0);
    metadata_->Finish(totals_.values, totals_.dictionary_offset, /*index_page_offset=*/-1,
                      totals_.data_offset, totals_.stored_bytes, totals_.plain_bytes,
                      !totals_.dictionaries.empty(),
                      /*dictionary_fallback=*/false, totals_.dictionaries, totals_.data_pages);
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
