#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "datafile/parquet/page_codec.h"
#include "datafile/parquet/parquet_file.h"

namespace lakesweep {

bool AreAllBelow(std::span<const int32_t> indices, int32_t limit);

// Rows in which a field is set to NULL. The field is a chunk's column, or a group above it that
// only structs lead to.
struct ChunkClearing {
  // In order.
  std::vector<RowRange> rows;
  // The definition level of a row that has the field's parent, but not the field.
  int16_t null_level = 0;
  // The file stores the field as required, and the new file as optional.
  bool adds_level = false;
};

// Walks the data pages of a column chunk that hold any of the `kept` rows. The levels that it
// gives are those after `clearings`, which must have the innermost field first.
class ChunkPages {
 public:
  ChunkPages(const ParquetFile& file, int group, int leaf, std::span<const RowRange> kept,
             std::span<const ChunkClearing> clearings = {});

  const parquet::ColumnDescriptor& column() const { return column_; }
  const std::optional<StoredPage>& dictionary() const { return dictionary_; }
  int dictionary_size() const { return dictionary_ ? dictionary_->value_count : 0; }
  // Its entries, in the plain encoding. The caller may change them.
  std::span<uint8_t> ReadDictionary() { return decompressor_.Read(dictionary_.value(), entries_); }
  void ReleaseDictionary() { entries_ = {}; }
  // The chunk's values and nulls, kept or not.
  int64_t level_count() const { return level_count_; }

  enum class Want : uint8_t { kEveryPage, kDictionaryEncoded };
  // A page that is known to lose no row is first offered to `take_whole`, before it is read, and is
  // passed over if that returns true. It has the bounds from `index`, if that has any.
  using PageTaker = std::function<bool(const StoredPage&, int64_t rows)>;
  bool Next(Want want, const PageTaker& take_whole = nullptr);
  // Call it before Next. For a column that repeats, the rows of its pages are then taken on trust.
  void UseIndex(std::vector<IndexedPage> index) { index_ = std::move(index); }

  // The current page.
  const StoredPage& stored() const { return page_; }
  // The rows that start on it, kept or not.
  RowRange rows() const { return rows_; }
  bool is_wholly_kept() const {
    return !is_cleared_ && std::ssize(definitions_) == page_.value_count;
  }
  // The levels of the kept rows. A column that does not repeat has no repetitions.
  std::vector<int16_t>& definitions() { return definitions_; }
  std::vector<int16_t>& repetitions() { return repetitions_; }
  // All the page's values, encoded. The caller may change them, and the bytes before them.
  std::span<uint8_t> value_bytes() const { return value_bytes_; }
  std::span<uint8_t> bytes_before_values() const { return {page_start_, value_bytes_.data()}; }
  int value_count() const { return value_count_; }
  // By their number among the page's values.
  std::span<const RowRange> kept_values() const { return kept_values_; }
  bool has_kept_values() const {
    return std::ranges::any_of(kept_values_, [](RowRange range) { return range.size() > 0; });
  }

  // Moves the kept rows' values to the front of all the page's, and returns them.
  template <typename T>
  std::span<T> KeepValues(T* values) const {
    return Gather(values, kept_values_);
  }
  // The kept rows' dictionary indices, each checked to be in range.
  std::span<int32_t> KeptIndices();

 private:
  template <typename T>
  static std::span<T> Gather(T* items, std::span<const RowRange> ranges) {
    T* end = items;
    for (const RowRange range : ranges) {
      end = end == items + range.begin ? items + range.end
                                       : std::copy(items + range.begin, items + range.end, end);
    }
    return {items, end};
  }

  std::optional<int64_t> ConsultIndex();
  bool Passes(int64_t rows, bool wanted, const PageTaker& take_whole);
  void DecodeLevels();
  void KeepLevels(RowRange rows, int64_t first_level);
  void SelectRepeated();
  void Compact();
  bool IsCleared(RowRange rows) const;
  void CompactAndClear(int64_t first_row);

  const parquet::ColumnDescriptor& column_;
  std::span<const RowRange> kept_;
  std::span<const ChunkClearing> clearings_;
  // Whether a clearing changes the current page.
  bool is_cleared_ = false;
  int64_t next_row_;
  int64_t level_count_;
  StoredPages stored_pages_;
  PageDecompressor decompressor_;
  // Read ahead, to see whether it is a dictionary.
  std::optional<StoredPage> first_page_;
  std::optional<StoredPage> dictionary_;
  PageBuffer entries_;
  std::vector<IndexedPage> index_;
  size_t next_in_index_ = 0;

  StoredPage page_;
  RowRange rows_;
  PageBuffer plain_;
  uint8_t* page_start_ = nullptr;
  std::vector<int16_t> definitions_;
  std::vector<int16_t> repetitions_;
  std::span<uint8_t> value_bytes_;
  int value_count_ = 0;
  std::vector<RowRange> kept_levels_;
  std::vector<RowRange> kept_values_;
  std::vector<int32_t> indices_;
};

}  // namespace lakesweep
