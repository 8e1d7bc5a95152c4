#include "datafile/rewrite/chunk_filter.h"

#include <bit>
#include <cmath>
#include <valarray>

#include <parquet/bloom_filter_writer.h>
#include <parquet/encoding.h>
#include <parquet/statistics.h>

#include "datafile/parquet/chunk_pages.h"
#include "datafile/parquet/hybrid_encoding.h"

namespace lakesweep {
namespace {

using parquet::Encoding;
using Want = ChunkPages::Want;

// The rows to keep of one column chunk.
struct Source {
  const ParquetFile& file;
  int group;
  int leaf;
  std::span<const RowRange> kept;
  std::span<const ChunkClearing> clearings;

  ChunkPages pages() const { return {file, group, leaf, kept, clearings}; }
};

int IndexWidth(int32_t entries) {
  return std::max(1, std::bit_width(static_cast<uint32_t>(entries - 1)));
}

template <typename Physical>
class Transcoder {
 public:
  using T = Physical::c_type;

  Transcoder(const Source& source, ChunkEncoder& encoder)
      : source_(source), pages_(source.pages()), encoder_(encoder) {
    if (!encoder.has_statistics()) return;
    page_statistics_ = parquet::MakeStatistics<Physical>(&encoder.column());
    chunk_statistics_ = parquet::MakeStatistics<Physical>(&encoder.column());
  }

  void Run() {
    if (pages_.dictionary_size() > 0) TakeDictionary();
    const ChunkPages::PageTaker copy_unread = [&](const parquet::DataPageV1& page) {
      return CopyUnread(page);
    };
    while (pages_.Next(Want::kEveryPage, copy_unread)) {
      if (!pages_.has_kept_values()) {
        WriteNulls();
      } else if (!IsDictionaryEncoding(pages_.stored().encoding())) {
        WriteValues();
      } else if (keeps_dictionary_) {
        WriteIndices();
      } else {
        WriteLookedUp();
      }
    }
    if (chunk_statistics_) encoder_.SetStatistics(chunk_statistics_->Encode());
  }

 private:
  static constexpr bool kIsNumber = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

  // The decoder must outlive byte arrays, which may point into it.
  auto Decode(Encoding::type encoding, std::span<const uint8_t> bytes, int count,
              std::valarray<T>& out) const {
    if (std::ssize(out) <= count) out.resize(count + 1);
    auto decoder = parquet::MakeTypedDecoder<Physical>(encoding, &pages_.column());
    if (count > 0) decoder->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
    if (count > 0 && decoder->Decode(&out[0], count) != count) {
      throw Damaged("CORRUPT_FILE", "A page's values end early.");
    }
    return decoder;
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
    const int32_t entries = pages_.dictionary_size();
    constexpr int64_t kBits = 8 * sizeof(T);
    return !kIsNumber || entries * kBits / (kBits - IndexWidth(entries)) < pages_.level_count();
  }

  std::span<T> DecodeEntries(const parquet::DictionaryPage& page) {
    dictionary_bytes_ = page.buffer();
    const auto count = static_cast<size_t>(page.num_values());
    if (kIsNumber && page.size() / sizeof(T) >= count)
      return {dictionary_bytes_->mutable_data_as<T>(), count};
    Decode(Encoding::PLAIN, dictionary_bytes_->span_as<uint8_t>(), page.num_values(),
           decoded_entries_);
    return {&decoded_entries_[0], count};
  }

  void TakeDictionary() {
    keeps_dictionary_ = DictionaryPays();
    const auto used = keeps_dictionary_ ? FindUsedEntries(source_.pages()) : std::vector<uint8_t>();
    if (keeps_dictionary_ && !std::ranges::contains(used, 1)) return;
    const parquet::DictionaryPage page = pages_.ReadDictionary();
    entries_ = DecodeEntries(page);
    if (!keeps_dictionary_) return;

    new_index_.resize(used.size());
    int32_t count = 0;
    for (size_t i = 0; i < used.size(); ++i) {
      new_index_[i] = count;
      entries_[count] = entries_[i];
      count += used[i];
    }
    entry_count_ = count;
    null_page_encoding_ = page.encoding() == Encoding::PLAIN_DICTIONARY ? Encoding::PLAIN_DICTIONARY
                                                                        : Encoding::RLE_DICTIONARY;
    encoder_.WriteDictionary(
        {Encode(Encoding::PLAIN, entries_.first(count)), count, page.encoding()});
  }

  std::span<T> LookUp(std::span<const int32_t> indices) {
    if (values_.size() <= indices.size()) values_.resize(indices.size() + 1);
    std::ranges::transform(indices, &values_[0],
                           [entries = entries_.data()](int32_t i) { return entries[i]; });
    return {&values_[0], indices.size()};
  }

  // Statistics and bloom filters need each of a page's entries only once.
  std::span<T> LookUpDistinct(std::span<const int32_t> indices) {
    if (std::ssize(indices) < entry_count_ / 4) return LookUp(indices);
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
    WritePage(null_page_encoding_, packed_, Observe({}, 0), 0);
  }

  void WriteIndices() {
    const std::span<int32_t> indices = pages_.KeptIndices();
    const bool is_renumbered = entry_count_ != std::ssize(new_index_);
    if (is_renumbered) {
      for (int32_t& index : indices) index = new_index_[index];
    }
    if (entry_count_ != pages_.dictionary_size() && !AreAllBelow(indices, entry_count_))
      throw Damaged("CORRUPT_FILE", "A page changed while it was read.");
    const auto statistics = Observe(LookUpDistinct(indices), std::ssize(indices));
    if (!is_renumbered && CopyPage(statistics)) return;
    const int width = IndexWidth(entry_count_);
    packed_.assign(1, static_cast<char>(width));
    hybrid::Append<int32_t>(indices, width, packed_);
    WritePage(pages_.stored().encoding(), packed_, statistics, pages_.page_share());
  }

  void WriteLookedUp() {
    const std::span<T> values = LookUp(pages_.KeptIndices());
    // The last writer stored each repeated value once.
    const double distinct =
        std::min(1.0, pages_.dictionary_size() / static_cast<double>(pages_.level_count()));
    WritePage(Encoding::PLAIN, std::string_view(*Encode(Encoding::PLAIN, values)),
              Observe(values, std::ssize(values)), pages_.dictionary_share() * distinct);
  }

  void WriteValues() {
    const Encoding::type encoding = pages_.stored().encoding();
    null_page_encoding_ = Encoding::PLAIN;
    const auto decoder = Decode(encoding, pages_.value_bytes(), pages_.value_count(), values_);
    const std::span<T> values = pages_.KeepValues(&values_[0]);
    const auto statistics = Observe(values, std::ssize(values));
    if (!CopyPage(statistics))
      WritePage(encoding, std::string_view(*Encode(encoding, values)), statistics,
                pages_.page_share());
  }

  // `values` has at least one of each of the page's `count` values.
  parquet::EncodedStatistics Observe(std::span<const T> values, int64_t count) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::ranges::any_of(values, [](T value) { return std::isnan(value); }))
        encoder_.OmitBounds();
    }
    if constexpr (!std::is_same_v<T, bool>) {
      if (parquet::BloomFilter* filter = encoder_.bloom_filter()) {
        parquet::TypedBloomFilterWriter<Physical>(&encoder_.column(), filter)
            .Update(values.data(), std::ssize(values));
      }
    }
    return Record(values, std::ssize(pages_.definitions()) - count);
  }

  parquet::EncodedStatistics Record(std::span<const T> values, int64_t nulls) {
    if (!page_statistics_) return {};
    page_statistics_->Reset();
    page_statistics_->Update(values.data(), std::ssize(values), nulls);
    chunk_statistics_->Merge(*page_statistics_);
    return page_statistics_->Encode();
  }

  // Arrow's page headers have exact bounds of integers, so nothing needs such a page's values.
  bool CopyUnread(const parquet::DataPageV1& page) {
    const parquet::EncodedStatistics& stated = page.statistics();
    const bool is_described = std::is_integral_v<T> && kIsNumber && stated.has_null_count &&
                              stated.min().size() == sizeof(T) &&
                              stated.max().size() == sizeof(T) &&
                              encoder_.column().sort_order() == parquet::SortOrder::SIGNED &&
                              source_.file.metadata().created_by().starts_with("parquet-cpp-arrow");
    if (!is_described || IsDictionaryEncoding(page.encoding()) ||
        encoder_.bloom_filter() != nullptr)
      return false;
    std::array<T, 2> bounds{};
    stated.min().copy(reinterpret_cast<char*>(bounds.data()), sizeof(T));
    stated.max().copy(reinterpret_cast<char*>(&bounds[1]), sizeof(T));
    null_page_encoding_ = Encoding::PLAIN;
    encoder_.CopyPage(page, {}, Record(bounds, stated.null_count));
    return true;
  }

  // A page that loses nothing need not be compressed again.
  bool CopyPage(const parquet::EncodedStatistics& statistics) {
    const auto* page = dynamic_cast<const parquet::DataPageV1*>(&pages_.stored());
    if (page == nullptr || !pages_.is_wholly_kept()) return false;
    encoder_.CopyPage(*page, pages_.repetitions(), statistics);
    return true;
  }

  void WritePage(Encoding::type encoding, std::string_view values,
                 const parquet::EncodedStatistics& statistics, double old_share) {
    encoder_.WritePage(pages_.repetitions(), pages_.definitions(), encoding, values, statistics,
                       old_share);
  }

  const Source& source_;
  ChunkPages pages_;
  ChunkEncoder& encoder_;
  std::shared_ptr<parquet::TypedStatistics<Physical>> page_statistics_;
  std::shared_ptr<parquet::TypedStatistics<Physical>> chunk_statistics_;
  // Unlike std::vector, these are plain arrays for bool too.
  std::valarray<T> decoded_entries_;
  std::valarray<T> values_;
  std::span<T> entries_;
  // Holds the entries if they are numbers, and otherwise what they point to.
  std::shared_ptr<arrow::Buffer> dictionary_bytes_;
  bool keeps_dictionary_ = true;
  int32_t entry_count_ = 0;
  // The dictionary encoding, from when the dictionary is written until the chunk stops using it.
  Encoding::type null_page_encoding_ = Encoding::PLAIN;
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
    if (!definitions.empty()) encoder.WritePage(repetitions, definitions, Encoding::PLAIN, "", {});
  }
}

}  // namespace

void FilterChunk(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
                 std::span<const ChunkClearing> clearings, ChunkContent content,
                 ChunkEncoder& encoder) {
  const Source source{file, group, leaf, kept, clearings};
  if (content == ChunkContent::kShapeOnly) return WriteShape(source.pages(), encoder);
  switch (encoder.column().physical_type()) {
    case parquet::Type::BOOLEAN:
      return Transcoder<parquet::BooleanType>(source, encoder).Run();
    case parquet::Type::INT32:
      return Transcoder<parquet::Int32Type>(source, encoder).Run();
    case parquet::Type::INT64:
      return Transcoder<parquet::Int64Type>(source, encoder).Run();
    case parquet::Type::INT96:
      return Transcoder<parquet::Int96Type>(source, encoder).Run();
    case parquet::Type::FLOAT:
      return Transcoder<parquet::FloatType>(source, encoder).Run();
    case parquet::Type::DOUBLE:
      return Transcoder<parquet::DoubleType>(source, encoder).Run();
    case parquet::Type::BYTE_ARRAY:
      return Transcoder<parquet::ByteArrayType>(source, encoder).Run();
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return Transcoder<parquet::FLBAType>(source, encoder).Run();
    default:
      throw Damaged("CORRUPT_FILE", "A column has an unknown physical type.");
  }
}

}  // namespace lakesweep
