#include "datafile/rewrite/output_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "base/error.h"
#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

// Records in `owner` that `bytes`, if any, go at `position`, and moves that past them.
void Place(std::string_view bytes, int64_t& position, Thrift& owner, ThriftId offset_id,
           ThriftId length_id) {
  if (bytes.empty()) return;
  owner.Set(offset_id, Thrift::I64(position));
  owner.Set(length_id, Thrift::I32(std::ssize(bytes)));
  position += std::ssize(bytes);
}

}  // namespace

OutputFile::OutputFile(Thrift footer, std::unique_ptr<ObjectWriter> output)
    : footer_(std::move(footer)),
      descriptors_(ToArrowMetadata(footer_)),
      sink_(std::make_shared<ObjectSink>(std::move(output))) {
  sink_->Append(kParquetMagic);
  group_start_ = sink_->position();
}

int OutputFile::leaf_count() const { return descriptors_->num_columns(); }
const parquet::ColumnDescriptor& OutputFile::column(int leaf) const {
  return *descriptors_->schema()->Column(leaf);
}

void OutputFile::EndGroup(std::vector<WrittenChunk> chunks, int64_t rows, const Thrift* sorting) {
  int64_t uncompressed = 0;
  for (const WrittenChunk& chunk : chunks) {
    const int64_t size = chunk.column.At(ids::column::kTotalUncompressedSize).number();
    if (size < 0 || __builtin_add_overflow(uncompressed, size, &uncompressed))
      throw Damaged("CORRUPT_FILE", "A column's size is impossible.");
  }
  Thrift metadata = Thrift::Struct();
  metadata.Set(ids::group::kTotalByteSize, Thrift::I64(uncompressed));
  metadata.Set(ids::group::kNumRows, Thrift::I64(rows));
  metadata.Set(ids::group::kFileOffset, Thrift::I64(group_start_));
  metadata.Set(ids::group::kTotalCompressedSize, Thrift::I64(sink_->position() - group_start_));
  if (groups_.size() <= INT16_MAX) {
    metadata.Set(ids::group::kOrdinal, Thrift::I16(std::ssize(groups_)));
  }
  if (sorting != nullptr) metadata.Set(ids::group::kSortingColumns, *sorting);

  // Bloom filters can be large, so they follow their row group rather than wait in memory.
  Group& written = groups_.emplace_back();
  std::vector<Thrift> columns(chunks.size(), Thrift::Struct());
  for (size_t leaf = 0; leaf < columns.size(); ++leaf) {
    WrittenChunk& chunk = chunks[leaf];
    int64_t position = sink_->position();
    Place(chunk.bloom_filter, position, chunk.column, ids::column::kBloomFilterOffset,
          ids::column::kBloomFilterLength);
    if (!chunk.bloom_filter.empty()) sink_->Append(chunk.bloom_filter);
    written.column_indexes.push_back(std::move(chunk.column_index));
    written.offset_indexes.push_back(std::move(chunk.offset_index));
    columns[leaf].Set(ids::chunk::kFileOffset, Thrift::I64(0));
    columns[leaf].Set(ids::chunk::kMetaData, std::move(chunk.column));
  }
  metadata.Set(ids::group::kColumns, Thrift::StructList(std::move(columns)));
  written.metadata = metadata.Packed();
  rows_ += rows;
  group_start_ = sink_->position();
}

// Readers fetch each kind of index in one range.
void OutputFile::WritePageIndexes() {
  int64_t next = sink_->position();
  int64_t next_offsets = next;
  for (const Group& group : groups_) {
    for (const std::string& index : group.column_indexes) next_offsets += std::ssize(index);
  }
  for (Group& group : groups_) {
    Thrift metadata = group.metadata.Unpacked();
    for (const auto& [leaf, column] :
         std::views::enumerate(metadata.At(ids::group::kColumns).items())) {
      Place(group.column_indexes[leaf], next, column, ids::chunk::kColumnIndexOffset,
            ids::chunk::kColumnIndexLength);
      Place(group.offset_indexes[leaf], next_offsets, column, ids::chunk::kOffsetIndexOffset,
            ids::chunk::kOffsetIndexLength);
    }
    group.metadata = metadata.Packed();
  }
  for (const auto kind : {&Group::column_indexes, &Group::offset_indexes}) {
    for (Group& group : groups_) {
      for (const std::string& index : std::exchange(group.*kind, {})) sink_->Append(index);
    }
  }
}

void OutputFile::AddKeyValue(const Thrift& pair) {
  if (footer_.Find(ids::file::kKeyValues) == nullptr)
    footer_.Set(ids::file::kKeyValues, Thrift::StructList({}));
  auto& pairs = footer_.At(ids::file::kKeyValues).items();
  const auto key_of = [](const Thrift& one) { return one.At(ids::key_value::kKey).bytes(); };
  if (!std::ranges::contains(pairs, key_of(pair), key_of)) pairs.push_back(pair);
}

void OutputFile::Finish() {
  WritePageIndexes();
  for (Group& group : groups_) {
    footer_.At(ids::file::kRowGroups).items().push_back(std::move(group.metadata));
  }
  footer_.Set(ids::file::kNumRows, Thrift::I64(rows_));
  const std::string footer = footer_.Encode();
  const auto length = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(footer.size()));
  sink_->Append(footer);
  sink_->Append({length.data(), length.size()});
  sink_->Append(kParquetMagic);
  sink_->Finish();
}

}  // namespace lakesweep
