#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <arrow/util/compression.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include "datafile/parquet/parquet_file.h"

namespace lakesweep {

bool IsDictionaryEncoding(parquet::Encoding::type encoding);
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
  // 0 if the chunk has no dictionary.
  int dictionary_size() const { return dictionary_size_; }
  // The dictionary page, decompressed into a buffer that the caller may change. Call it before
  // Next.
  parquet::DictionaryPage ReadDictionary();
  // The chunk's values and nulls, kept or not.
  int64_t level_count() const { return level_count_; }

  enum class Want : uint8_t { kEveryPage, kDictionaryEncoded };
  // A page that loses no row is first offered to `take_whole`, as it is stored, and passed over if
  // that returns true. This holds for version 1 pages of columns that do not repeat.
  using PageTaker = std::function<bool(const parquet::DataPageV1&)>;
  bool Next(Want want, const PageTaker& take_whole = nullptr);

  // The current page, still compressed.
  const parquet::DataPage& stored() const { return *page_; }
  bool is_wholly_kept() const {
    return !is_cleared_ && std::ssize(definitions_) == page_->num_values();
  }
  // The compression ratio (stored size / uncompressed size) of the dictionary and the current page.
  double dictionary_share() const { return dictionary_share_; }
  double page_share() const;
  // The levels of the kept rows. A column that does not repeat has no repetitions.
  std::vector<int16_t>& definitions() { return definitions_; }
  std::vector<int16_t>& repetitions() { return repetitions_; }
  // All the page's values, encoded.
  std::span<const uint8_t> value_bytes() const { return value_bytes_; }
  int value_count() const { return value_count_; }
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

  std::span<const uint8_t> Decompress(std::span<const uint8_t> bytes, int64_t size);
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
  std::unique_ptr<arrow::util::Codec> codec_;
  bool is_hadoop_lz4_ = false;
  std::unique_ptr<parquet::PageReader> stored_pages_;
  // Read ahead, to see whether it is a dictionary.
  std::shared_ptr<parquet::Page> first_page_;
  int dictionary_size_ = 0;
  int64_t dictionary_bytes_ = 0;
  double dictionary_share_ = 0;
  int64_t level_count_ = 0;

  std::shared_ptr<parquet::DataPage> page_;
  std::shared_ptr<arrow::ResizableBuffer> plain_ = parquet::AllocateBuffer();
  std::vector<int16_t> definitions_;
  std::vector<int16_t> repetitions_;
  std::span<const uint8_t> value_bytes_;
  int value_count_ = 0;
  std::vector<RowRange> kept_levels_;
  std::vector<RowRange> kept_values_;
  std::vector<int32_t> indices_;
};

// Returns, for each entry of the chunk's dictionary, whether a kept row uses it.
std::vector<uint8_t> FindUsedEntries(ChunkPages pages);

}  // namespace lakesweep
