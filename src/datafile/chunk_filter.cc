#include "datafile/chunk_filter.h"

#include <bit>
#include <cmath>
#include <valarray>

#include <parquet/bloom_filter_writer.h>
#include <parquet/encoding.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include "datafile/chunk_pages.h"
#include "datafile/hybrid_encoding.h"

namespace lakesweep {
namespace {

using parquet::Encoding;
using Want = ChunkPages::Want;

struct Dictionary {
  // Owns the page's bytes.
  std::unique_ptr<parquet::PageReader> reader;
  // Null if no kept row needs it.
  std::shared_ptr<parquet::DictionaryPage> page;
  std::vector<uint8_t> used;
};

template <typename Physical>
class Transcoder {
 public:
  using T = Physical::c_type;

  Transcoder(ChunkPages& pages, ChunkEncoder& encoder) : pages_(pages), encoder_(encoder) {
    if (!encoder.has_statistics()) return;
    page_statistics_ = parquet::MakeStatistics<Physical>(&encoder.column());
    chunk_statistics_ = parquet::MakeStatistics<Physical>(&encoder.column());
  }

  void Run(const Dictionary& dictionary) {
    if (dictionary.page) WriteDictionary(*dictionary.page, dictionary.used);
    while (pages_.Next(Want::kEveryPage)) {
      if (IsDictionaryEncoding(pages_.stored().encoding())) {
        WriteIndices();
      } else {
        WriteValues();
      }
    }
    if (chunk_statistics_) encoder_.SetStatistics(chunk_statistics_->Encode());
  }

 private:
  // The decoder must outlive byte arrays, which may point into it.
  auto Decode(Encoding::type encoding, std::span<const uint8_t> bytes, int count,
              std::valarray<T>& out) const {
    if (std::ssize(out) <= count) out.resize(count + 1);
    auto decoder = parquet::MakeTypedDecoder<Physical>(encoding, &pages_.column());
    if (count > 0) decoder->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
    if (count > 0 && decoder->Decode(&out[0], count) != count) {
      throw Failed("CORRUPT_FILE", "A page's values end early.");
    }
    return decoder;
  }

  std::shared_ptr<arrow::Buffer> Encode(Encoding::type encoding, std::span<const T> values) const {
    const auto writer = parquet::MakeTypedEncoder<Physical>(encoding, false, &encoder_.column());
    writer->Put(values.data(), static_cast<int>(values.size()));
    return writer->FlushValues();
  }

  void WriteDictionary(const parquet::DictionaryPage& page, const std::vector<uint8_t>& used) {
    Decode(Encoding::PLAIN, {page.data(), static_cast<size_t>(page.size())}, page.num_values(),
           entries_);
    new_index_.resize(used.size());
    for (size_t i = 0; i < used.size(); ++i) {
      new_index_[i] = entry_count_;
      if (used[i] != 0) entries_[entry_count_++] = entries_[i];
    }
    last_seen_.assign(entry_count_, 0);
    values_.resize(entry_count_ + 1);

    encoder_.WriteDictionary(
        {Encode(Encoding::PLAIN, {&entries_[0], static_cast<size_t>(entry_count_)}), entry_count_,
         page.encoding()});
  }

  void WriteIndices() {
    const std::span<int32_t> indices = pages_.KeptIndices();
    // Statistics and bloom filters need each of the page's entries only once.
    ++page_number_;
    size_t distinct = 0;
    for (int32_t& index : indices) {
      index = new_index_.at(index);
      if (std::exchange(last_seen_.at(index), page_number_) != page_number_)
        values_[distinct++] = entries_[index];
    }
    if (indices.empty()) return WritePage(Encoding::PLAIN, "", Observe({}, 0));
    const auto statistics = Observe({&values_[0], distinct}, std::ssize(indices));
    if (entry_count_ == std::ssize(new_index_) && CopyPage(statistics)) return;
    const int width = std::max(1, std::bit_width(static_cast<uint32_t>(entry_count_ - 1)));
    std::string bytes(1, static_cast<char>(width));
    hybrid::Append<int32_t>(indices, width, bytes);
    WritePage(pages_.stored().encoding(), bytes, statistics);
  }

  void WriteValues() {
    const Encoding::type encoding = pages_.stored().encoding();
    const auto decoder = Decode(encoding, pages_.value_bytes(), pages_.value_count(), values_);
    const std::span<T> values = pages_.KeepValues(&values_[0]);
    const auto statistics = Observe(values, std::ssize(values));
    if (!CopyPage(statistics))
      WritePage(encoding, std::string_view(*Encode(encoding, values)), statistics);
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
    if (!page_statistics_) return {};
    page_statistics_->Reset();
    page_statistics_->Update(values.data(), std::ssize(values),
                             std::ssize(pages_.definitions()) - count);
    chunk_statistics_->Merge(*page_statistics_);
    return page_statistics_->Encode();
  }

  // A page that loses nothing need not be compressed again.
  bool CopyPage(const parquet::EncodedStatistics& statistics) {
    const auto* page = dynamic_cast<const parquet::DataPageV1*>(&pages_.stored());
    if (page == nullptr || !pages_.is_wholly_kept()) return false;
    encoder_.CopyPage(*page, pages_.repetitions(), statistics);
    return true;
  }

  void WritePage(Encoding::type encoding, std::string_view values,
                 const parquet::EncodedStatistics& statistics) {
    encoder_.WritePage(pages_.repetitions(), pages_.definitions(), encoding, values, statistics);
  }

  ChunkPages& pages_;
  ChunkEncoder& encoder_;
  std::shared_ptr<parquet::TypedStatistics<Physical>> page_statistics_;
  std::shared_ptr<parquet::TypedStatistics<Physical>> chunk_statistics_;
  // Unlike std::vector, these are plain arrays for bool too.
  std::valarray<T> entries_;
  std::valarray<T> values_;
  int32_t entry_count_ = 0;
  std::vector<int32_t> new_index_;
  std::vector<uint32_t> last_seen_;
  uint32_t page_number_ = 0;
};

void WriteShape(ChunkPages& pages, ChunkEncoder& encoder) {
  const parquet::ColumnDescriptor& column = encoder.column();
  const auto null = static_cast<int16_t>(column.max_definition_level() - 1);
  while (pages.Next(Want::kEveryPage)) {
    std::vector<int16_t> repetitions;
    std::vector<int16_t> definitions;
    for (size_t i = 0; i < pages.definitions().size(); ++i) {
      if (pages.repetitions()[i] > column.max_repetition_level()) continue;
      repetitions.push_back(pages.repetitions()[i]);
      definitions.push_back(std::min(pages.definitions()[i], null));
    }
    if (!definitions.empty()) encoder.WritePage(repetitions, definitions, Encoding::PLAIN, "", {});
  }
}

}  // namespace

void FilterChunk(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
                 ChunkContent content, ChunkEncoder& encoder) {
  ChunkPages pages(file, group, leaf, kept);
  if (content == ChunkContent::kShapeOnly) return WriteShape(pages, encoder);
  Dictionary dictionary;
  if (pages.dictionary_size() > 0) dictionary.used = FindUsedEntries({file, group, leaf, kept});
  if (std::ranges::contains(dictionary.used, 1)) {
    dictionary.reader = file.pages().RowGroup(group)->GetColumnPageReader(leaf);
    dictionary.page =
        std::dynamic_pointer_cast<parquet::DictionaryPage>(dictionary.reader->NextPage());
  }
  switch (pages.column().physical_type()) {
    case parquet::Type::BOOLEAN:
      return Transcoder<parquet::BooleanType>(pages, encoder).Run(dictionary);
    case parquet::Type::INT32:
      return Transcoder<parquet::Int32Type>(pages, encoder).Run(dictionary);
    case parquet::Type::INT64:
      return Transcoder<parquet::Int64Type>(pages, encoder).Run(dictionary);
    case parquet::Type::INT96:
      return Transcoder<parquet::Int96Type>(pages, encoder).Run(dictionary);
    case parquet::Type::FLOAT:
      return Transcoder<parquet::FloatType>(pages, encoder).Run(dictionary);
    case parquet::Type::DOUBLE:
      return Transcoder<parquet::DoubleType>(pages, encoder).Run(dictionary);
    case parquet::Type::BYTE_ARRAY:
      return Transcoder<parquet::ByteArrayType>(pages, encoder).Run(dictionary);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return Transcoder<parquet::FLBAType>(pages, encoder).Run(dictionary);
    default:
      throw Failed("CORRUPT_FILE", "A column has an unknown physical type.");
  }
}

}  // namespace lakesweep
