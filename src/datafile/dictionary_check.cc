#include "datafile/dictionary_check.h"

#include <algorithm>
#include <array>
#include <span>

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>
#include <parquet/file_reader.h>

namespace lakesweep {
namespace {

constexpr int kBatch = 1024;

bool IsDictionary(parquet::Encoding::type encoding) {
  return encoding == parquet::Encoding::PLAIN_DICTIONARY ||
         encoding == parquet::Encoding::RLE_DICTIONARY;
}

// These writers build each dictionary from the values that they are given. Arrow's takes over an
// array's own dictionary only for strings and binaries.
bool BuildsOwnDictionary(std::string_view writer, parquet::Type::type type) {
  return writer.starts_with("parquet-mr version") ||
         (writer.starts_with("parquet-cpp") && type != parquet::Type::BYTE_ARRAY);
}

int CountPresent(parquet::LevelDecoder& levels, const parquet::ColumnDescriptor& column) {
  std::array<int16_t, kBatch> batch{};
  int64_t present = 0;
  while (const int count = levels.Decode(kBatch, batch.data())) {
    present += std::ranges::count(std::span(batch).first(count), column.max_definition_level());
  }
  return static_cast<int>(present);
}

struct PageValues {
  int count = 0;
  std::span<const uint8_t> bytes;
};

// What follows a data page's levels.
PageValues SkipLevels(const parquet::DataPage& page, const parquet::ColumnDescriptor& column) {
  PageValues values{page.num_values(), {page.data(), static_cast<size_t>(page.size())}};
  const auto skip = [&](int64_t length) {
    if (length < 0 || length > std::ssize(values.bytes)) {
      throw Failed("CORRUPT_FILE", "A page's levels are longer than the page.");
    }
    values.bytes = values.bytes.subspan(length);
  };
  if (const auto* v2 = dynamic_cast<const parquet::DataPageV2*>(&page)) {
    skip(v2->repetition_levels_byte_length());
    const auto levels = values.bytes;
    skip(v2->definition_levels_byte_length());
    if (column.max_definition_level() == 0) return values;
    parquet::LevelDecoder decoder;
    decoder.SetDataV2(v2->definition_levels_byte_length(), column.max_definition_level(),
                      page.num_values(), levels.data());
    values.count = CountPresent(decoder, column);
    return values;
  }
  const auto& v1 = dynamic_cast<const parquet::DataPageV1&>(page);
  parquet::LevelDecoder decoder;
  const auto open = [&](parquet::Encoding::type encoding, int16_t max_level) {
    skip(decoder.SetData(encoding, max_level, page.num_values(), values.bytes.data(),
                         static_cast<int32_t>(values.bytes.size())));
  };
  if (column.max_repetition_level() > 0) {
    open(v1.repetition_level_encoding(), column.max_repetition_level());
  }
  if (column.max_definition_level() > 0) {
    open(v1.definition_level_encoding(), column.max_definition_level());
    values.count = CountPresent(decoder, column);
  }
  return values;
}

class EntryUsage {
 public:
  explicit EntryUsage(int entries) : used_(entries), unused_(entries) {}

  bool complete() const { return unused_ == 0; }

  void Mark(const PageValues& values) {
    const auto decoder = parquet::MakeDictDecoder<parquet::Int32Type>();
    decoder->SetData(values.count, values.bytes.data(), static_cast<int>(values.bytes.size()));
    std::array<int32_t, kBatch> indices{};
    for (int left = values.count; left > 0 && !complete(); left -= kBatch) {
      const int count = decoder->DecodeIndices(std::min(left, kBatch), indices.data());
      for (const int32_t index : std::span(indices).first(count)) {
        uint8_t& used = used_.at(index);
        unused_ -= 1 - used;
        used = 1;
      }
    }
  }

 private:
  std::vector<uint8_t> used_;
  int unused_;
};

}  // namespace

bool MayHaveUnusedEntries(const ParquetFile& file, int group, int leaf) {
  const parquet::ColumnDescriptor& column = *file.metadata().schema()->Column(leaf);
  if (BuildsOwnDictionary(file.metadata().created_by(), column.physical_type())) return false;
  const auto row_group = file.pages().RowGroup(group);
  const auto chunk = row_group->metadata()->ColumnChunk(leaf);
  if (!chunk->has_dictionary_page() && std::ranges::none_of(chunk->encodings(), IsDictionary)) {
    return false;
  }

  const auto pages = row_group->GetColumnPageReader(leaf);
  const auto dictionary = std::dynamic_pointer_cast<parquet::DictionaryPage>(pages->NextPage());
  if (!dictionary) return false;
  // Every entry takes at least a byte, so a larger count is damage.
  if (dictionary->num_values() > dictionary->size()) return true;
  EntryUsage usage(dictionary->num_values());
  while (!usage.complete()) {
    const auto page = std::dynamic_pointer_cast<parquet::DataPage>(pages->NextPage());
    if (!page || !IsDictionary(page->encoding())) return true;
    usage.Mark(SkipLevels(*page, column));
  }
  return false;
}

}  // namespace lakesweep
