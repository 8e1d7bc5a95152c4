#include "datafile/parquet/page_index.h"

#include <algorithm>
#include <cstring>

#include "datafile/parquet/chunk_pages.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

void AddBounds(const Thrift& index, std::vector<IndexedPage>& pages) {
  const auto& is_null = index.At(ids::column_index::kNullPages).items();
  const auto& mins = index.At(ids::column_index::kMins).items();
  const auto& maxes = index.At(ids::column_index::kMaxes).items();
  const Thrift* nulls = index.Find(ids::column_index::kNullCounts);
  const size_t count = pages.size();
  if (is_null.size() != count || mins.size() != count || maxes.size() != count ||
      (nulls != nullptr && nulls->items().size() != count))
    return;
  for (size_t i = 0; i < count; ++i) {
    StatedBounds& bounds = pages[i].bounds;
    if (is_null[i].number() == 0) bounds = {mins[i].bytes(), maxes[i].bytes()};
    // parquet-java writes -1 where it has no count.
    if (nulls != nullptr && nulls->items()[i].number() >= 0)
      bounds.nulls = nulls->items()[i].number();
  }
}

int64_t MicrosAt(const uint8_t* values, size_t index) {
  parquet::Int96 value{};
  std::memcpy(&value, values + (index * sizeof(value)), sizeof(value));
  return parquet::Int96GetMicroSeconds(value);
}

void RequireInt96(std::span<const uint8_t> bytes, int64_t count) {
  if (std::cmp_less(bytes.size() / sizeof(parquet::Int96), count))
    throw DamagedPage("its values end early");
}

std::string PlainInt64(int64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

}  // namespace

std::string ReadIndex(const ParquetFile& file, const Thrift& chunk, ThriftId offset_id,
                      ThriftId length_id) {
  const auto offset = chunk.FindNumber(offset_id);
  const auto length = chunk.FindNumber(length_id);
  return offset && length ? file.object().Read(*offset, *length) : std::string();
}

std::vector<IndexedPage> ReadPageIndex(const ParquetFile& file, int group, int leaf) try {
  const Thrift& chunk = file.chunk(group, leaf);
  const std::string offsets =
      ReadIndex(file, chunk, ids::chunk::kOffsetIndexOffset, ids::chunk::kOffsetIndexLength);
  if (offsets.empty()) return {};
  const RowRange all = file.group(group);
  const Thrift index = Thrift::Decode(offsets);
  std::vector<IndexedPage> pages;
  for (const Thrift& location : index.At(ids::offset_index::kPageLocations).items()) {
    const int64_t first = location.At(ids::page_location::kFirstRow).number();
    if (first < 0 || first > all.size() ||
        (pages.empty() ? first != 0 : all.begin + first < pages.back().rows.begin))
      return {};
    if (!pages.empty()) pages.back().rows.end = all.begin + first;
    pages.push_back(
        {location.At(ids::page_location::kOffset).number(), {all.begin + first, all.end}});
  }
  const std::string bounds =
      ReadIndex(file, chunk, ids::chunk::kColumnIndexOffset, ids::chunk::kColumnIndexLength);
  if (!bounds.empty()) AddBounds(Thrift::Decode(bounds), pages);
  return pages;
} catch (const Error& error) {
  // The pages can be read without it.
  if (error.kind() != ErrorKind::kDamaged) throw;
  return {};
}

std::vector<IndexedPage> ScanInt96(const ParquetFile& file, int group, int leaf,
                                   std::span<const RowRange> rows) {
  file.Expect(group, {&leaf, 1});
  ChunkPages pages(file, group, leaf, rows);
  std::span<const uint8_t> entries;
  std::vector<IndexedPage> scanned;
  while (pages.Next(ChunkPages::Want::kEveryPage)) {
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    const auto observe = [&](int64_t micros) {
      min = std::min(min, micros);
      max = std::max(max, micros);
    };
    if (pages.stored().uses_dictionary()) {
      if (entries.empty() && pages.dictionary()) entries = pages.ReadDictionary();
      RequireInt96(entries, pages.dictionary_size());
      for (const int32_t index : pages.KeptIndices()) observe(MicrosAt(entries.data(), index));
    } else {
      if (pages.stored().encoding != parquet::Encoding::PLAIN)
        throw DamagedPage("its encoding does not fit INT96");
      RequireInt96(pages.value_bytes(), pages.value_count());
      for (const RowRange values : pages.kept_values()) {
        for (int64_t i = values.begin; i < values.end; ++i)
          observe(MicrosAt(pages.value_bytes().data(), i));
      }
    }
    StatedBounds bounds{.nulls = std::ssize(pages.definitions()) - CountRows(pages.kept_values())};
    if (min <= max) bounds = {PlainInt64(min), PlainInt64(max), bounds.nulls};
    scanned.push_back({pages.stored().offset, pages.rows(), std::move(bounds)});
  }
  return scanned;
}

}  // namespace lakesweep
