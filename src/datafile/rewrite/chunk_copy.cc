#include "datafile/rewrite/chunk_copy.h"

#include <algorithm>

#include <parquet/metadata.h>

#include "datafile/parquet/bloom_filter.h"
#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"
#include "datafile/rewrite/entry_use.h"
#include "datafile/rewrite/writer_habits.h"

namespace lakesweep {
namespace {

bool KnowsAllFields(const Thrift& object, ThriftId last_known) {
  return std::ranges::all_of(object.items(), [&](auto& field) { return field.id() <= last_known; });
}

bool HasUnusedEntries(const ParquetFile& file, int group, int leaf) {
  if (UsesAllEntries(file, leaf)) return false;
  // The footer is asked first, so that a store can copy a chunk that is never downloaded.
  const auto chunk = file.arrow_chunk(group, leaf);
  if (!chunk->has_dictionary_page() &&
      std::ranges::none_of(chunk->encodings(), IsDictionaryEncoding))
    return false;
  const RowRange rows = file.group(group);
  const KeptChunk whole{file, group, leaf, {&rows, 1}};
  EntryUse use{std::vector<uint8_t>(whole.pages().dictionary_size())};
  use.Search(whole);
  return !use.is_total();
}

}  // namespace

bool CanCopyChunk(const ParquetFile& file, int group, int leaf) {
  const Thrift& chunk = file.chunk(group, leaf);
  const Thrift& column = chunk.At(ids::chunk::kMetaData);
  // PARQUET-816: these versions left the dictionary page's header out of the chunk's length.
  const bool length_is_short = file.metadata().writer_version().VersionLt(
      parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION());
  return KnowsAllFields(chunk, ids::chunk::kLastKnown) &&
         KnowsAllFields(column, ids::column::kLastKnown) &&
         column.FindNumber(ids::column::kIndexPageOffset).value_or(0) <= 0 && !length_is_short &&
         !HasUnusedEntries(file, group, leaf);
}

WrittenChunk CopyChunk(const ParquetFile& file, int group, int leaf, ObjectSink& sink) {
  const Thrift& chunk = file.chunk(group, leaf);
  WrittenChunk copy{.column = chunk.At(ids::chunk::kMetaData),
                    .bloom_filter = ReadBloomFilter(file, group, leaf)};
  const int64_t start = ChunkStart(copy.column);
  const int64_t length = copy.column.At(ids::column::kTotalCompressedSize).number();
  const auto move = [&, new_start = sink.position()](Thrift& object, ThriftId id) {
    const int64_t offset = object.At(id).number();
    if (offset < start || offset > start + length) {
      throw Damaged("CORRUPT_FILE", "A page lies outside its column.");
    }
    object.Set(id, Thrift::I64(offset - start + new_start));
  };
  sink.AppendCopy(file.object(), start, length);

  move(copy.column, ids::column::kDataPageOffset);
  if (copy.column.FindNumber(ids::column::kDictionaryPageOffset) == start) {
    move(copy.column, ids::column::kDictionaryPageOffset);
  } else {
    copy.column.Erase(ids::column::kDictionaryPageOffset);
  }
  for (const ThriftId id : {ids::column::kKeyValues, ids::column::kIndexPageOffset,
                            ids::column::kBloomFilterOffset, ids::column::kBloomFilterLength}) {
    copy.column.Erase(id);
  }

  const std::string offsets =
      ReadIndex(file, chunk, ids::chunk::kOffsetIndexOffset, ids::chunk::kOffsetIndexLength);
  if (offsets.empty()) return copy;
  Thrift index = Thrift::Decode(offsets);
  if (!KnowsAllFields(index, ids::offset_index::kLastKnown)) return copy;
  for (Thrift& page : index.At(ids::offset_index::kPageLocations).items()) {
    move(page, ids::page_location::kOffset);
  }
  copy.offset_index = index.Encode();
  copy.column_index =
      ReadIndex(file, chunk, ids::chunk::kColumnIndexOffset, ids::chunk::kColumnIndexLength);
  return copy;
}

}  // namespace lakesweep
