#include "datafile/parquet/chunk_pages.h"

#include <utility>

#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

std::span<uint8_t> Skip(std::span<uint8_t> bytes, int64_t length) {
  if (length < 0 || length > std::ssize(bytes))
    throw DamagedPage("its levels are longer than it is");
  return bytes.subspan(length);
}

// This and AreAllBelow keep to narrow sums without branches, to compile to vector instructions.
int32_t CountEqual(std::span<const int16_t> levels, int16_t wanted) {
  int32_t count = 0;
  for (const int16_t level : levels) count += level == wanted ? 1 : 0;
  return count;
}

void ReadLevels(parquet::LevelDecoder& decoder, std::vector<int16_t>& levels) {
  const int count = static_cast<int>(levels.size());
  if (decoder.Decode(count, levels.data()) != count) throw DamagedPage("its levels end early");
}

}  // namespace

bool AreAllBelow(std::span<const int32_t> indices, int32_t limit) {
  int32_t outside = 0;
  for (const int32_t index : indices) outside |= index < 0 || index >= limit ? 1 : 0;
  return outside == 0;
}

ChunkPages::ChunkPages(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
                       std::span<const ChunkClearing> clearings)
    : column_(file.column(leaf)),
      kept_(kept),
      clearings_(clearings),
      next_row_(file.group(group).begin),
      level_count_(
          file.chunk(group, leaf).At(ids::chunk::kMetaData).At(ids::column::kNumValues).number()),
      stored_pages_(file.OpenPages(group, leaf)),
      decompressor_(file, group, leaf),
      first_page_(stored_pages_.Next()) {
  if (first_page_ && !first_page_->is_data()) first_page_.swap(dictionary_);
}

bool ChunkPages::Next(Want want, const PageTaker& take_whole) {
  const bool flat = column_.max_repetition_level() == 0;
  while (!kept_.empty()) {
    auto page = first_page_ ? std::exchange(first_page_, std::nullopt) : stored_pages_.Next();
    if (!page) return false;
    if (!page->is_data() || page->value_count == 0) continue;
    page_ = *std::move(page);
    const bool wanted = want == Want::kEveryPage || page_.uses_dictionary();
    const int64_t first = next_row_;
    if (const auto rows = ConsultIndex(); rows && Passes(*rows, wanted, take_whole)) {
      next_row_ += *rows;
      continue;
    }
    kept_levels_.clear();
    DecodeLevels();
    flat ? KeepLevels({first, next_row_ += page_.value_count}, 0) : SelectRepeated();
    rows_ = {first, next_row_};
    if (kept_levels_.empty() || !wanted) continue;
    // In a column that repeats, the page may start inside the row before.
    is_cleared_ = IsCleared({first - (flat ? 0 : 1), next_row_});
    is_cleared_ ? CompactAndClear(first) : Compact();
    if (!definitions_.empty()) return true;
  }
  return false;
}

// Returns the current page's number of rows, if that is known without reading it.
std::optional<int64_t> ChunkPages::ConsultIndex() {
  const auto rows = column_.max_repetition_level() == 0 ? std::optional<int64_t>(page_.value_count)
                                                        : std::nullopt;
  while (next_in_index_ < index_.size() && index_[next_in_index_].offset < page_.offset)
    ++next_in_index_;
  if (next_in_index_ == index_.size()) return rows;
  IndexedPage& entry = index_[next_in_index_];
  if (entry.offset != page_.offset || entry.rows.begin != next_row_ ||
      entry.rows.size() != rows.value_or(entry.rows.size())) {
    index_.clear();
    next_in_index_ = 0;
    return rows;
  }
  if (entry.bounds.nulls) page_.bounds = std::move(entry.bounds);
  return entry.rows.size();
}

// Whether the current page, of so many rows, need not be read.
bool ChunkPages::Passes(int64_t rows, bool wanted, const PageTaker& take_whole) {
  const RowRange own{next_row_, next_row_ + rows};
  while (!kept_.empty() && kept_.front().end <= own.begin) kept_ = kept_.subspan(1);
  if (!wanted || kept_.empty() || kept_.front().begin >= own.end) return true;
  return take_whole && kept_.front().begin <= own.begin && kept_.front().end >= own.end &&
         !IsCleared(own) && take_whole(page_, rows);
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

void ChunkPages::DecodeLevels() {
  const int count = page_.value_count;
  // So that new levels nearly always fit before the values.
  const size_t room = 64 + (count / 4);
  std::span<uint8_t> bytes = decompressor_.Read(page_, plain_, room);
  page_start_ = bytes.data() - room;
  for (const bool repetition : {true, false}) {
    std::vector<int16_t>& levels = repetition ? repetitions_ : definitions_;
    const int16_t max =
        repetition ? column_.max_repetition_level() : column_.max_definition_level();
    levels.resize(repetition && max == 0 ? 0 : count);
    parquet::LevelDecoder decoder;
    if (page_.is_v2()) {
      const int length = repetition ? page_.repetition_bytes : page_.definition_bytes;
      const uint8_t* start = std::exchange(bytes, Skip(bytes, length)).data();
      if (max > 0) decoder.SetDataV2(length, max, count, start);
    } else if (max > 0) {
      const auto encoding = repetition ? page_.repetition_encoding : page_.definition_encoding;
      bytes = Skip(bytes, decoder.SetData(encoding, max, count, bytes.data(),
                                          static_cast<int>(bytes.size())));
    }
    if (max > 0) ReadLevels(decoder, levels);
  }
  value_bytes_ = bytes;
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
    throw DamagedPage("its indices end early");
  }
  const std::span<int32_t> kept = KeepValues(indices_.data());
  if (!AreAllBelow(kept, dictionary_size())) {
    throw DamagedPage("an index lies outside the dictionary");
  }
  return kept;
}

}  // namespace lakesweep
