#include "datafile/rewrite/chunk_filter.h"

#include <bit>
#include <cstring>
#include <numeric>
#include <valarray>

#include <parquet/encoding.h>

#include "datafile/parquet/hybrid_encoding.h"
#include "datafile/rewrite/page_statistics.h"
#include "datafile/rewrite/writer_habits.h"

namespace lakesweep {
namespace {

using parquet::Encoding;
using Want = ChunkPages::Want;
using Header = ChunkEncoder::Header;

int IndexWidth(int32_t entries) {
  return std::max(1, std::bit_width(static_cast<uint32_t>(entries - 1)));
}

double ShareOf(const StoredPage& page) {
  return page.stored_size / std::max(1.0, static_cast<double>(page.plain_size));
}

// Moves the kept values of a page in the plain encoding to its front, and returns them. A `width`
// of 0 stands for values that each start with their length.
std::span<uint8_t> KeepPlainValues(const ChunkPages& pages, size_t width) {
  const std::span<uint8_t> bytes = pages.value_bytes();
  size_t at = 0;
  int64_t value = 0;
  const auto start_of = [&](int64_t wanted) {
    if (width > 0) at = wanted * width;
    for (uint32_t length = 0; width == 0 && value < wanted; ++value) {
      if (at + sizeof(length) > bytes.size()) throw DamagedPage("its values end early");
      std::memcpy(&length, &bytes[at], sizeof(length));
      at += sizeof(length) + length;
    }
    if (at > bytes.size()) throw DamagedPage("its values end early");
    return at;
  };
  size_t size = 0;
  for (const RowRange range : pages.kept_values()) {
    const size_t begin = start_of(range.begin);
    const size_t length = start_of(range.end) - begin;
    if (begin != size) std::memmove(bytes.data() + size, bytes.data() + begin, length);
    size += length;
  }
  return bytes.first(size);
}

template <typename Physical>
class Transcoder {
 public:
  using T = Physical::c_type;

  Transcoder(const KeptChunk& source, ChunkEncoder& encoder)
      : source_(source),
        pages_(source.pages()),
        encoder_(encoder),
        statistics_(encoder),
        trusts_pages_(KeepsPagesApart(source.file)) {
    // Other writers have miscounted the rows of a list's pages, which cannot be checked unread.
    if (trusts_pages_ &&
        (pages_.column().max_repetition_level() == 0 || IsByParquetJava(source.file)))
      pages_.UseIndex(ReadPageIndex(source.file, source.group, source.leaf));
  }

  void Run() {
    if (pages_.dictionary_size() > 0) TakeDictionary();
    const ChunkPages::PageTaker copy_unread = std::bind_front(&Transcoder::CopyUnread, this);
    while (pages_.Next(Want::kEveryPage, copy_unread)) {
      const Encoding::type encoding = pages_.stored().encoding;
      if (!pages_.has_kept_values()) {
        WriteNulls();
      } else if (IsDictionaryEncoding(encoding)) {
        keeps_dictionary_ ? WriteIndices() : WriteLookedUp();
      } else {
        null_page_encoding_ = Encoding::PLAIN;
        encoding == Encoding::PLAIN && !std::is_same_v<T, bool> ? WritePlain() : WriteValues();
      }
    }
    statistics_.EndChunk();
  }

 private:
  static constexpr bool kIsNumber = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

  auto OpenDecoder(Encoding::type encoding, std::span<const uint8_t> bytes, int count) const {
    auto decoder = parquet::MakeTypedDecoder<Physical>(encoding, &pages_.column());
    decoder->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
    return decoder;
  }

  // Byte arrays may point into the decoder.
  static std::span<T> Decode(parquet::TypedDecoder<Physical>& decoder, int count,
                             std::valarray<T>& out) {
    if (std::ssize(out) < count) out.resize(count);
    if (decoder.Decode(&out[0], count) != count) throw DamagedPage("its values end early");
    return {&out[0], static_cast<size_t>(count)};
  }

  // The result may point into `values`.
  std::shared_ptr<arrow::Buffer> Encode(Encoding::type encoding, std::span<const T> values) const {
    if (kIsNumber && encoding == Encoding::PLAIN)
      return arrow::Buffer::Wrap(values.data(), values.size());
    const auto writer = parquet::MakeTypedEncoder<Physical>(encoding, false, &encoder_.column());
    writer->Put(values.data(), static_cast<int>(values.size()));
    return writer->FlushValues();
  }

  // A dictionary of numbers that hardly repeat takes more room than the numbers would.
  bool DictionaryPays() const {
    const int32_t count = pages_.dictionary_size();
    constexpr int64_t kBits = 8 * sizeof(T);
    return !kIsNumber || count * kBits / (kBits - IndexWidth(count)) < pages_.level_count();
  }

  // Read when first needed.
  std::span<T> entries() {
    const int32_t count = pages_.dictionary_size();
    if (!entries_.empty() || count == 0) return entries_;
    const std::span<uint8_t> bytes = pages_.ReadDictionary();
    if (kIsNumber && std::cmp_greater_equal(bytes.size() / sizeof(T), count))
      return entries_ = {reinterpret_cast<T*>(bytes.data()), static_cast<size_t>(count)};
    return entries_ = Decode(*OpenDecoder(Encoding::PLAIN, bytes, count), count, decoded_entries_);
  }

  void TakeDictionary() {
    const StoredPage& page = pages_.dictionary().value();
    use_ = EntryUse::Presume(source_, page.value_count);
    keeps_dictionary_ = use_.is_total() || DictionaryPays();
    if (!keeps_dictionary_) return;
    use_.Search(source_);
    entry_count_ = static_cast<int32_t>(std::ranges::count(use_.used, 1));
    if (entry_count_ == 0) return;
    null_page_encoding_ = page.encoding == Encoding::PLAIN_DICTIONARY ? Encoding::PLAIN_DICTIONARY
                                                                      : Encoding::RLE_DICTIONARY;
    if (entry_count_ == page.value_count)
      return encoder_.CopyPage(source_.file.object(), page, Header::kCopied);

    // The last entries move into the holes, so that only the pages which use those must change.
    const std::span<T> all = entries();
    new_index_.resize(page.value_count);
    std::ranges::iota(new_index_, 0);
    auto hole = use_.used.begin();
    for (int32_t index = entry_count_; index < page.value_count; ++index) {
      if (use_.used[index] == 0) continue;
      hole = std::find(hole, use_.used.end(), 0);
      new_index_[index] = static_cast<int32_t>(hole++ - use_.used.begin());
      all[new_index_[index]] = all[index];
    }
    entries_ = all.first(entry_count_);
    encoder_.WriteDictionary({page.encoding, EncodeEntries(), ShareOf(page)}, entry_count_);
  }

  // Texts move into the result, so that a large dictionary is in memory at most twice.
  std::string_view EncodeEntries() {
    if constexpr (std::is_same_v<T, parquet::ByteArray>) {
      new_entries_.reserve(pages_.dictionary().value().plain_size);
      for (T& entry : entries_) {
        new_entries_.append(reinterpret_cast<const char*>(&entry.len), sizeof(entry.len));
        new_entries_.append(std::string_view(entry));
      }
      const uint8_t* next = AsBytes(new_entries_).data();
      for (T& entry : entries_) {
        entry.ptr = next + sizeof(entry.len);
        next = entry.ptr + entry.len;
      }
      pages_.ReleaseDictionary();
    } else {
      new_entries_ = std::string_view(*Encode(Encoding::PLAIN, entries_));
    }
    return new_entries_;
  }

  // Whether a page that loses no row may stay as it is.
  bool FitsNewDictionary(const StoredPage& page) const {
    if (!page.uses_dictionary()) return true;
    const auto highest = use_.highest_index.find(page.offset);
    return entry_count_ > 0 && (new_index_.empty() || (highest != use_.highest_index.end() &&
                                                       highest->second < entry_count_));
  }

  std::span<T> LookUp(std::span<const int32_t> indices) {
    if (values_.size() <= indices.size()) values_.resize(indices.size() + 1);
    std::ranges::transform(indices, &values_[0],
                           [all = entries().data()](int32_t i) { return all[i]; });
    return {&values_[0], indices.size()};
  }

  // Statistics and bloom filters need each of a page's entries only once.
  std::span<T> LookUpDistinct(std::span<const int32_t> indices) {
    if (std::ssize(indices) < (kIsNumber ? entry_count_ * int64_t{16} : entry_count_ / 4))
      return LookUp(indices);
    seen_.assign(entry_count_, 0);
    uint8_t* const marks = seen_.data();
    for (const int32_t index : indices) marks[index] = 1;
    distinct_.resize(entry_count_);
    size_t count = 0;
    for (int32_t index = 0, end = entry_count_; index < end; ++index) {
      distinct_[count] = index;
      count += marks[index];
    }
    return LookUp(std::span(distinct_).first(count));
  }

  // A page without values. Spark cannot go back to the dictionary after a page that does not use
  // it, and Iceberg's vectorized reader fails on a delta encoding of no strings.
  void WriteNulls() {
    const bool has_width = IsDictionaryEncoding(null_page_encoding_);
    packed_.assign(has_width ? 1 : 0, static_cast<char>(IndexWidth(entry_count_)));
    WritePage({null_page_encoding_, packed_});
  }

  void WriteIndices() {
    const std::span<int32_t> indices = pages_.KeptIndices();
    if (!new_index_.empty()) {
      for (int32_t& index : indices) index = new_index_[index];
    }
    if (entry_count_ != pages_.dictionary_size() && !AreAllBelow(indices, entry_count_))
      throw DamagedPage("it changed while it was read");
    if (statistics_.needs_values()) statistics_.Observe(LookUpDistinct(indices));
    if (CopyRead()) return;
    const int width = IndexWidth(entry_count_);
    packed_.assign(1, static_cast<char>(width));
    hybrid::Append<int32_t>(indices, width, packed_);
    WritePage({pages_.stored().encoding, packed_, ShareOf(pages_.stored())});
  }

  void WriteLookedUp() {
    const std::span<T> values = LookUp(pages_.KeptIndices());
    statistics_.Observe(values);
    // The last writer stored each repeated value once.
    const double distinct =
        std::min(1.0, pages_.dictionary_size() / static_cast<double>(pages_.level_count()));
    WritePage({Encoding::PLAIN, std::string_view(*Encode(Encoding::PLAIN, values)),
               ShareOf(pages_.dictionary().value()) * distinct});
  }

  // In place, so that a large page is in memory only once.
  void WritePlain() {
    constexpr int64_t kBatch = 2048;
    const parquet::ColumnDescriptor& column = pages_.column();
    size_t width = std::is_same_v<T, parquet::ByteArray> ? 0 : sizeof(T);
    if (std::is_same_v<T, parquet::FixedLenByteArray>) width = column.type_length();
    const std::span<uint8_t> bytes = KeepPlainValues(pages_, width);
    int64_t left = statistics_.needs_values() ? CountRows(pages_.kept_values()) : 0;
    for (const auto decoder = OpenDecoder(Encoding::PLAIN, bytes, static_cast<int>(left)); left > 0;
         left -= kBatch)
      statistics_.Observe(Decode(*decoder, static_cast<int>(std::min(left, kBatch)), values_));
    if (!CopyRead())
      WritePage(
          {Encoding::PLAIN, AsText(bytes), ShareOf(pages_.stored()), pages_.bytes_before_values()});
  }

  void WriteValues() {
    const Encoding::type encoding = pages_.stored().encoding;
    const auto decoder = OpenDecoder(encoding, pages_.value_bytes(), pages_.value_count());
    const std::span<T> values =
        pages_.KeepValues(Decode(*decoder, pages_.value_count(), values_).data());
    statistics_.Observe(values);
    if (!CopyRead())
      WritePage({encoding, std::string_view(*Encode(encoding, values)), ShareOf(pages_.stored())});
  }

  // Only parquet-java's bounds show that a page has a NaN.
  bool MayHideNan(const StoredPage& page) {
    if constexpr (std::is_floating_point_v<T>) {
      if (IsByParquetJava(source_.file)) return false;
      if (!page.uses_dictionary()) return true;
      if (!has_nan_entry_)
        has_nan_entry_ = std::ranges::any_of(entries(), [](T entry) { return std::isnan(entry); });
    }
    return has_nan_entry_.value_or(false);
  }

  bool CopyUnread(const StoredPage& page, int64_t rows) {
    const int64_t nulls =
        page.is_v2() ? page.null_count : page.bounds.nulls.value_or(page.value_count);
    if (!trusts_pages_ || !FitsNewDictionary(page) || MayHideNan(page) ||
        MayRepeatEarlierPage(page.encoding, page.value_count - nulls))
      return false;
    const auto stated = statistics_.Adopt(page, /*may_be_cut_short=*/!IsByArrow(source_.file));
    if (!stated) return false;
    if (!page.uses_dictionary()) null_page_encoding_ = Encoding::PLAIN;
    encoder_.CopyPage(source_.file.object(), page, Header::kCopied, rows, *stated);
    return true;
  }

  // A page that had to be read, but loses nothing, need not be compressed again.
  bool CopyRead() {
    if (!pages_.is_wholly_kept() || !FitsNewDictionary(pages_.stored()) ||
        MayRepeatEarlierPage(pages_.stored().encoding, pages_.value_count()))
      return false;
    encoder_.CopyPage(source_.file.object(), pages_.stored(), Header::kWritten,
                      pages_.rows().size(), EndPage());
    return true;
  }

  void WritePage(const ChunkEncoder::Values& values) {
    encoder_.WritePage(pages_.repetitions(), pages_.definitions(), values, EndPage());
  }

  parquet::EncodedStatistics EndPage() {
    return statistics_.EndPage(std::ssize(pages_.definitions()) - CountRows(pages_.kept_values()));
  }

  const KeptChunk& source_;
  ChunkPages pages_;
  ChunkEncoder& encoder_;
  PageStatistics<Physical> statistics_;
  bool trusts_pages_;
  // Unlike std::vector, these are plain arrays for bool too.
  std::valarray<T> decoded_entries_;
  std::valarray<T> values_;
  std::span<T> entries_;
  std::string new_entries_;
  std::optional<bool> has_nan_entry_;
  EntryUse use_;
  bool keeps_dictionary_ = true;
  // Of the new dictionary.
  int32_t entry_count_ = 0;
  // The dictionary encoding, from when the dictionary is written until the chunk stops using it.
  Encoding::type null_page_encoding_ = Encoding::PLAIN;
  // Empty unless the dictionary has lost entries.
  std::vector<int32_t> new_index_;
  std::vector<uint8_t> seen_;
  std::vector<int32_t> distinct_;
  std::string packed_;
};

void WriteShape(ChunkPages pages, ChunkEncoder& encoder) {
  const parquet::ColumnDescriptor& column = encoder.column();
  const auto null = static_cast<int16_t>(column.max_definition_level() - 1);
  while (pages.Next(Want::kEveryPage)) {
    std::vector<int16_t> repetitions;
    std::vector<int16_t> definitions;
    for (size_t i = 0; i < pages.definitions().size(); ++i) {
      const int16_t repetition = pages.repetitions().empty() ? 0 : pages.repetitions()[i];
      if (repetition > column.max_repetition_level()) continue;
      repetitions.push_back(repetition);
      definitions.push_back(std::min(pages.definitions()[i], null));
    }
    if (!definitions.empty()) encoder.WritePage(repetitions, definitions, {}, {});
  }
}

}  // namespace

void FilterChunk(const KeptChunk& source, ChunkContent content, ChunkEncoder& encoder) {
  if (content == ChunkContent::kShapeOnly) return WriteShape(source.pages(), encoder);
  VisitPhysicalType(encoder.column().physical_type(),
                    [&]<typename Physical> { Transcoder<Physical>(source, encoder).Run(); });
}

}  // namespace lakesweep
