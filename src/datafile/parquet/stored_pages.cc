#include "datafile/parquet/stored_pages.h"

#include <libdeflate.h>

#include <algorithm>

#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

constexpr int64_t kMaxPageValues = 1 << 27;

int32_t SizeAt(const Thrift& header, ThriftId id) {
  const int64_t size = header.At(id).number();
  if (size < 0 || size > INT32_MAX) throw DamagedPage("its header has an impossible size");
  return static_cast<int32_t>(size);
}

parquet::Encoding::type EncodingAt(const Thrift& header, ThriftId id) {
  const int64_t number = header.At(id).number();
  return number >= 0 && number <= parquet::Encoding::BYTE_STREAM_SPLIT
             ? static_cast<parquet::Encoding::type>(number)
             : parquet::Encoding::UNDEFINED;
}

StatedBounds BoundsAt(const Thrift& header, ThriftId id) {
  const Thrift* statistics = header.Find(id);
  if (statistics == nullptr) return {};
  const auto bound = [&](ThriftId which) {
    const Thrift* field = statistics->Find(which);
    return field == nullptr ? std::nullopt : std::optional(field->bytes());
  };
  return {bound(ids::statistics::kMin), bound(ids::statistics::kMax),
          statistics->FindNumber(ids::statistics::kNullCount)};
}

void SetBounds(const StatedBounds& bounds, Thrift& header, ThriftId id) {
  if (!bounds.nulls) return;
  Thrift statistics = Thrift::Struct();
  statistics.Set(ids::statistics::kNullCount, Thrift::I64(*bounds.nulls));
  if (bounds.max) statistics.Set(ids::statistics::kMax, Thrift::Binary(*bounds.max));
  if (bounds.min) statistics.Set(ids::statistics::kMin, Thrift::Binary(*bounds.min));
  header.Set(id, std::move(statistics));
}

}  // namespace

std::span<uint8_t> PageBuffer::Fit(size_t size) {
  if (size >= capacity_) {
    bytes_.reset();
    capacity_ = size + (size / 8) + 1;
    bytes_ = std::make_unique_for_overwrite<uint8_t[]>(capacity_);  // NOLINT(*-avoid-c-arrays)
  }
  return {bytes_.get(), size};
}

void PageBuffer::ReleaseIfLarge() {
  if (capacity_ > 8 << 20) *this = {};
}

StoredPage StoredPage::Parse(const Thrift& header) {
  const int64_t type = header.At(ids::page_header::kType).number();
  const bool is_known = type >= 0 && type <= parquet::PageType::DATA_PAGE_V2;
  StoredPage page{
      .type = is_known ? static_cast<parquet::PageType::type>(type) : parquet::PageType::UNDEFINED,
      .stored_size = SizeAt(header, ids::page_header::kCompressedSize),
      .plain_size = SizeAt(header, ids::page_header::kUncompressedSize),
      .checksum = header.FindNumber(ids::page_header::kChecksum)};
  if (page.type == parquet::PageType::DICTIONARY_PAGE) {
    const Thrift& own = header.At(ids::page_header::kDictionary);
    page.value_count = SizeAt(own, ids::dictionary_header::kNumValues);
    page.encoding = EncodingAt(own, ids::dictionary_header::kEncoding);
  } else if (page.is_v2()) {
    namespace id = ids::data_header_v2;
    const Thrift& own = header.At(ids::page_header::kDataV2);
    page.value_count = SizeAt(own, id::kNumValues);
    page.null_count = SizeAt(own, id::kNumNulls);
    page.row_count = SizeAt(own, id::kNumRows);
    page.encoding = EncodingAt(own, id::kEncoding);
    page.definition_bytes = SizeAt(own, id::kDefinitionBytes);
    page.repetition_bytes = SizeAt(own, id::kRepetitionBytes);
    page.is_compressed = own.FindNumber(id::kIsCompressed) != 0;
    page.bounds = BoundsAt(own, id::kStatistics);
  } else if (page.is_data()) {
    namespace id = ids::data_header;
    const Thrift& own = header.At(ids::page_header::kData);
    page.value_count = SizeAt(own, id::kNumValues);
    page.encoding = EncodingAt(own, id::kEncoding);
    page.definition_encoding = EncodingAt(own, id::kDefinitionEncoding);
    page.repetition_encoding = EncodingAt(own, id::kRepetitionEncoding);
    page.bounds = BoundsAt(own, id::kStatistics);
  }
  if (page.value_count > kMaxPageValues)
    throw Refused("LIMIT_EXCEEDED", "A page has more than {} values.", kMaxPageValues);
  if (int64_t{page.repetition_bytes} + page.definition_bytes >
      std::min(page.stored_size, page.plain_size))
    throw DamagedPage("its levels are longer than it is");
  return page;
}

std::string StoredPage::EncodeHeader() const {
  Thrift header = Thrift::Struct();
  header.Set(ids::page_header::kType, Thrift::I32(type));
  header.Set(ids::page_header::kUncompressedSize, Thrift::I32(plain_size));
  header.Set(ids::page_header::kCompressedSize, Thrift::I32(stored_size));
  if (checksum)
    header.Set(ids::page_header::kChecksum, Thrift::I32(static_cast<int32_t>(*checksum)));
  Thrift own = Thrift::Struct();
  const auto set = [&](ThriftId id, int64_t number) { own.Set(id, Thrift::I32(number)); };
  if (!is_data()) {
    set(ids::dictionary_header::kNumValues, value_count);
    set(ids::dictionary_header::kEncoding, encoding);
    header.Set(ids::page_header::kDictionary, std::move(own));
  } else if (is_v2()) {
    namespace id = ids::data_header_v2;
    set(id::kNumValues, value_count);
    set(id::kNumNulls, null_count);
    set(id::kNumRows, row_count);
    set(id::kEncoding, encoding);
    set(id::kDefinitionBytes, definition_bytes);
    set(id::kRepetitionBytes, repetition_bytes);
    own.Set(id::kIsCompressed, Thrift::Bool(is_compressed));
    SetBounds(bounds, own, id::kStatistics);
    header.Set(ids::page_header::kDataV2, std::move(own));
  } else {
    namespace id = ids::data_header;
    set(id::kNumValues, value_count);
    set(id::kEncoding, encoding);
    set(id::kDefinitionEncoding, definition_encoding);
    set(id::kRepetitionEncoding, repetition_encoding);
    SetBounds(bounds, own, id::kStatistics);
    header.Set(ids::page_header::kData, std::move(own));
  }
  return header.Encode();
}

bool StoredPage::uses_dictionary() const { return is_data() && IsDictionaryEncoding(encoding); }

StoredPages::StoredPages(ObjectReader& file, const Thrift& column)
    : file_(file),
      next_(ChunkStart(column)),
      values_left_(column.At(ids::column::kNumValues).number()) {
  // PARQUET-816: some old writers left a page header out of the chunk's length.
  constexpr int64_t kSlack = 100;
  end_ =
      std::min(next_ + column.At(ids::column::kTotalCompressedSize).number() + kSlack, file.size());
}

std::optional<StoredPage> StoredPages::Next() {
  while (values_left_ > 0 && next_ < end_) {
    StoredPage page = ReadHeader();
    next_ += page.header_size + page.stored_size;
    if (next_ > end_) throw DamagedPage("it runs past the end of its column");
    if (page.is_data()) values_left_ -= page.value_count;
    if (page.is_data() || page.type == parquet::PageType::DICTIONARY_PAGE) return page;
  }
  return std::nullopt;
}

// A header does not tell its length. Only bounds of long values make it more than a few bytes.
StoredPage StoredPages::ReadHeader() const {
  constexpr int64_t kMaxHeaderBytes = 16 << 20;
  for (int64_t guess = 256;; guess *= 16) {
    const std::string bytes = file_.Read(next_, std::min(guess, end_ - next_));
    size_t size = 0;
    Thrift header;
    try {
      header = Thrift::Decode(bytes, &size);
    } catch (const Error&) {
      if (guess >= std::min(kMaxHeaderBytes, end_ - next_)) throw;
      continue;
    }
    StoredPage page = StoredPage::Parse(header);
    page.offset = next_;
    page.header_size = static_cast<int64_t>(size);
    return page;
  }
}

bool IsDictionaryEncoding(parquet::Encoding::type encoding) {
  return encoding == parquet::Encoding::PLAIN_DICTIONARY ||
         encoding == parquet::Encoding::RLE_DICTIONARY;
}

uint32_t Checksum(std::span<const uint8_t> bytes, uint32_t so_far) {
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

Error DamagedPage(std::string_view cause) {
  return Damaged("CORRUPT_FILE", "A page is damaged: {}.", cause);
}

}  // namespace lakesweep
