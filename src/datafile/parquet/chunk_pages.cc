#include "datafile/parquet/chunk_pages.h"

#include <utility>

#include <parquet/encoding.h>
#include <parquet/file_reader.h>

#include "base/arrow_status.h"
#include "datafile/parquet/hadoop_lz4.h"
#include "datafile/parquet/page_source.h"
#include "datafile/parquet/parquet_ids.h"
#include "datafile/parquet/snappy_numbers.h"

namespace lakesweep {
namespace {

constexpr int kMaxPageValues = 1 << 27;

Error Corrupt(std::string_view cause) {
  return Damaged("CORRUPT_FILE", "A page is damaged: {}.", cause);
}

Error WrongSize() { return Corrupt("it does not decompress to the size that it declares"); }

int CheckedCount(int values) {
  if (values >= 0 && values <= kMaxPageValues) return values;
  throw Refused("LIMIT_EXCEEDED", "A page has more than {} values.", kMaxPageValues);
}

std::span<const uint8_t> Skip(std::span<const uint8_t> bytes, int64_t length) {
  if (length < 0 || length > std::ssize(bytes)) throw Corrupt("its levels are longer than it is");
  return bytes.subspan(length);
}

// This and AreAllBelow keep to narrow sums without branches, to compile to vector instructions.
int32_t CountEqual(std::span<const int16_t> levels, int16_t wanted) {
  int32_t count = 0;
  for (const int16_t level : levels) count += level == wanted ? 1 : 0;
  return count;
}

double ShareOf(int64_t stored, int64_t plain) {
  return static_cast<double>(stored) / static_cast<double>(std::max<int64_t>(plain, 1));
}

void ReadLevels(parquet::LevelDecoder& decoder, std::vector<int16_t>& levels) {
  const int count = static_cast<int>(levels.size());
  if (decoder.Decode(count, levels.data()) != count) throw Corrupt("its levels end early");
}

}  // namespace

bool IsDictionaryEncoding(parquet::Encoding::type encoding) {
  return encoding == parquet::Encoding::PLAIN_DICTIONARY ||
         encoding == parquet::Encoding::RLE_DICTIONARY;
}

bool AreAllBelow(std::span<const int32_t> indices, int32_t limit) {
  int32_t outside = 0;
  for (const int32_t index : indices) outside |= index < 0 || index >= limit ? 1 : 0;
  return outside == 0;
}

ChunkPages::ChunkPages(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
                       std::span<const ChunkClearing> clearings)
    : column_(*file.metadata().schema()->Column(leaf)),
      kept_(kept),
      clearings_(clearings),
      next_row_(file.group(group).begin) {
  const auto row_group = file.pages().RowGroup(group);
  const auto chunk = row_group->metadata()->ColumnChunk(leaf);
  codec_ = parquet::GetCodec(chunk->compression());
  is_hadoop_lz4_ = hadoop_lz4::IsFramed(file.metadata(), *chunk);
  stored_pages_ = OpenStoredPages(file, group, leaf);
  level_count_ = chunk->num_values();
  first_page_ = stored_pages_->NextPage();
  if (const auto* dictionary = dynamic_cast<parquet::DictionaryPage*>(first_page_.get())) {
    dictionary_size_ = CheckedCount(dictionary->num_values());
    dictionary_bytes_ = static_cast<int32_t>(
        file.ReadFirstPageHeader(group, leaf).At(ids::page_header::kUncompressedSize).number());
    dictionary_share_ = ShareOf(dictionary->size(), dictionary_bytes_);
  }
}

parquet::DictionaryPage ChunkPages::ReadDictionary() {
  const auto& page = dynamic_cast<const parquet::DictionaryPage&>(*first_page_);
  const auto plain = Decompress({page.data(), static_cast<size_t>(page.size())}, dictionary_bytes_);
  Check(plain_->Resize(std::ssize(plain), /*shrink_to_fit=*/false));
  if (!codec_) std::ranges::copy(plain, plain_->mutable_data());
  return {std::exchange(plain_, parquet::AllocateBuffer()), page.num_values(), page.encoding()};
}

double ChunkPages::page_share() const { return ShareOf(page_->size(), page_->uncompressed_size()); }

bool ChunkPages::Next(Want want, const PageTaker& take_whole) {
  const bool flat = column_.max_repetition_level() == 0;
  while (!kept_.empty()) {
    const auto page = first_page_ ? std::exchange(first_page_, nullptr) : stored_pages_->NextPage();
    if (!page) return false;
    page_ = std::dynamic_pointer_cast<parquet::DataPage>(page);
    if (!page_ || CheckedCount(page_->num_values()) == 0) continue;
    const bool wanted = want == Want::kEveryPage || IsDictionaryEncoding(page_->encoding());
    kept_levels_.clear();
    const int64_t first = next_row_;
    if (flat) {
      next_row_ += page_->num_values();
      KeepLevels({first, next_row_}, 0);
      if (kept_levels_.empty() || !wanted) continue;
      const auto* v1 = dynamic_cast<const parquet::DataPageV1*>(page_.get());
      if (take_whole && v1 != nullptr && kept_levels_.front().size() == v1->num_values() &&
          !IsCleared({first, next_row_}) && take_whole(*v1))
        continue;
    }
    DecodeLevels();
    if (!flat) SelectRepeated();
    if (kept_levels_.empty() || !wanted) continue;
    // In a column that repeats, the page may start inside the row before.
    is_cleared_ = IsCleared({first - (flat ? 0 : 1), next_row_});
    is_cleared_ ? CompactAndClear(first) : Compact();
    if (!definitions_.empty()) return true;
  }
  return false;
}

// `rows` have one level each, from `first_level` on.
void ChunkPages::KeepLevels(RowRange rows, int64_t first_level) {
  while (!kept_.empty() && kept_.front().end <= rows.begin) kept_ = kept_.subspan(1);
  const int64_t shift = first_level - rows.begin;
  for (const RowRange range : kept_) {
    if (range.begin >= rows.end) break;
    const RowRange levels{std::max(range.begin, rows.begin) + shift,
                          std::min(range.end, rows.end) + shift};
    if (!kept_levels_.empty() && kept_levels_.back().end == levels.begin) {
      kept_levels_.back().end = levels.end;
    } else {
      kept_levels_.push_back(levels);
    }
  }
}

// A row may have begun on an earlier page.
void ChunkPages::SelectRepeated() {
  for (int64_t level = 0; level < std::ssize(repetitions_); ++level) {
    if (repetitions_[level] == 0) ++next_row_;
    KeepLevels({next_row_ - 1, next_row_}, level);
  }
}

std::span<const uint8_t> ChunkPages::Decompress(std::span<const uint8_t> bytes, int64_t size) {
  if (!codec_ || size == 0) return bytes.first(codec_ ? 0 : bytes.size());
  if (size < 0) throw Corrupt("its size is negative");
  if (is_hadoop_lz4_) {
    hadoop_lz4::Decompress(bytes, *plain_);
    if (plain_->size() != size) throw WrongSize();
    return plain_->span_as<uint8_t>();
  }
  Check(plain_->Resize(size, /*shrink_to_fit=*/false));
  const std::span plain = plain_->mutable_span_as<uint8_t>();
  const bool is_whole =
      codec_->compression_type() == parquet::Compression::SNAPPY &&
              column_.physical_type() != parquet::Type::BYTE_ARRAY
          ? snappy_numbers::Decompress(bytes, plain)
          : Unwrap(codec_->Decompress(std::ssize(bytes), bytes.data(), size, plain.data())) == size;
  if (!is_whole) throw WrongSize();
  return plain;
}

void ChunkPages::DecodeLevels() {
  const int count = page_->num_values();
  const auto* v1 = dynamic_cast<const parquet::DataPageV1*>(page_.get());
  const auto* v2 = dynamic_cast<const parquet::DataPageV2*>(page_.get());
  std::span<const uint8_t> bytes(page_->data(), page_->size());
  if (v1 != nullptr) bytes = Decompress(bytes, page_->uncompressed_size());
  for (const bool repetition : {true, false}) {
    std::vector<int16_t>& levels = repetition ? repetitions_ : definitions_;
    const int16_t max =
        repetition ? column_.max_repetition_level() : column_.max_definition_level();
    levels.resize(repetition && max == 0 ? 0 : count);
    parquet::LevelDecoder decoder;
    if (v2 != nullptr) {
      const int length =
          repetition ? v2->repetition_levels_byte_length() : v2->definition_levels_byte_length();
      const uint8_t* start = std::exchange(bytes, Skip(bytes, length)).data();
      if (max > 0) decoder.SetDataV2(length, max, count, start);
    } else if (v1 != nullptr && max > 0) {
      const auto encoding =
          repetition ? v1->repetition_level_encoding() : v1->definition_level_encoding();
      bytes = Skip(bytes, decoder.SetData(encoding, max, count, bytes.data(),
                                          static_cast<int>(bytes.size())));
    }
    if (max > 0) ReadLevels(decoder, levels);
  }
  const bool compressed = v2 != nullptr && v2->is_compressed();
  const int64_t level_bytes = page_->size() - std::ssize(bytes);
  value_bytes_ = compressed ? Decompress(bytes, page_->uncompressed_size() - level_bytes) : bytes;
}

void ChunkPages::Compact() {
  const int16_t present = column_.max_definition_level();
  int64_t level = 0;
  int64_t values = 0;
  const auto values_before = [&](int64_t end) {
    const auto stretch = std::span(definitions_).subspan(level, end - level);
    level = end;
    return values += CountEqual(stretch, present);
  };
  value_count_ = static_cast<int>(values_before(std::ssize(definitions_)));
  if (value_count_ == std::ssize(definitions_)) {
    // With no nulls, the levels are all the same.
    kept_values_ = kept_levels_;
    definitions_.resize(CountRows(kept_levels_));
  } else {
    level = values = 0;
    kept_values_.clear();
    for (const RowRange range : kept_levels_) {
      kept_values_.push_back({values_before(range.begin), values_before(range.end)});
    }
    definitions_.resize(Gather(definitions_.data(), kept_levels_).size());
  }
  if (!repetitions_.empty()) repetitions_.resize(Gather(repetitions_.data(), kept_levels_).size());
}

bool ChunkPages::IsCleared(RowRange rows) const {
  return std::ranges::any_of(clearings_, [&](const ChunkClearing& clearing) {
    const auto next = std::ranges::upper_bound(clearing.rows, rows.begin, {}, &RowRange::end);
    return clearing.adds_level || (next != clearing.rows.end() && next->begin < rows.end);
  });
}

// A cleared row keeps its first level, lowered to a NULL, and loses the others and its values.
void ChunkPages::CompactAndClear(int64_t first_row) {
  const int16_t present = column_.max_definition_level();
  const bool flat = repetitions_.empty();
  std::vector<std::span<const RowRange>> ahead;
  ahead.reserve(clearings_.size());
  for (const ChunkClearing& clearing : clearings_) {
    ahead.emplace_back(std::ranges::upper_bound(clearing.rows, first_row - 1, {}, &RowRange::end),
                       clearing.rows.end());
  }
  std::span<const RowRange> kept = kept_levels_;
  int64_t row = first_row - 1;
  size_t written = 0;
  value_count_ = 0;
  kept_values_.clear();
  for (int64_t level = 0; level < std::ssize(definitions_); ++level) {
    const bool starts_row = flat || repetitions_[level] == 0;
    int16_t definition = present == 0 ? int16_t{0} : definitions_[level];
    const bool has_value = definition == present;
    row += starts_row ? 1 : 0;
    value_count_ += has_value ? 1 : 0;
    if (!kept.empty() && kept.front().end <= level) kept = kept.subspan(1);
    if (kept.empty() || level < kept.front().begin) continue;

    bool is_cleared = false;
    for (size_t i = 0; i < ahead.size(); ++i) {
      const ChunkClearing& clearing = clearings_[i];
      while (!ahead[i].empty() && ahead[i].front().end <= row) ahead[i] = ahead[i].subspan(1);
      if (!ahead[i].empty() && ahead[i].front().begin <= row) {
        is_cleared = true;
        definition = std::min(definition, clearing.null_level);
      } else if (clearing.adds_level && definition >= clearing.null_level) {
        ++definition;
      }
    }
    if (is_cleared && !starts_row) continue;
    if (!flat) repetitions_[written] = repetitions_[level];
    definitions_[written++] = definition;
    if (is_cleared || !has_value) continue;
    if (kept_values_.empty() || kept_values_.back().end != value_count_ - 1)
      kept_values_.push_back({value_count_ - 1, value_count_ - 1});
    ++kept_values_.back().end;
  }
  definitions_.resize(written);
  if (!flat) repetitions_.resize(written);
}

std::span<int32_t> ChunkPages::KeptIndices() {
  if (value_count_ == 0) return {};
  indices_.resize(value_count_);
  const auto decoder = parquet::MakeDictDecoder<parquet::Int32Type>();
  decoder->SetData(value_count_, value_bytes_.data(), static_cast<int>(value_bytes_.size()));
  if (decoder->DecodeIndices(value_count_, indices_.data()) != value_count_) {
    throw Corrupt("its indices end early");
  }
  const std::span<int32_t> kept = KeepValues(indices_.data());
  if (!AreAllBelow(kept, dictionary_size_)) {
    throw Corrupt("an index lies outside the dictionary");
  }
  return kept;
}

std::vector<uint8_t> FindUsedEntries(ChunkPages pages) {
  std::vector<uint8_t> used(pages.dictionary_size());
  uint8_t* const marks = used.data();
  auto first_unused = used.begin();
  while (first_unused != used.end() && pages.Next(ChunkPages::Want::kDictionaryEncoded)) {
    for (const int32_t index : pages.KeptIndices()) marks[index] = 1;
    first_unused = std::find(first_unused, used.end(), 0);
  }
  return used;
}

}  // namespace lakesweep
