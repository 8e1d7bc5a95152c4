#include "datafile/rewrite/splice.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"
#include "datafile/parquet/summary.h"
#include "datafile/rewrite/added_column.h"
#include "datafile/rewrite/chunk_copy.h"
#include "datafile/rewrite/chunk_filter.h"
#include "datafile/rewrite/output_schema.h"

namespace lakesweep {
namespace {

void CheckAllowed(const FileLayout& layout, const parquet::ColumnDescriptor& column) {
  if (!layout.allow_int96 && column.physical_type() == parquet::Type::INT96) {
    throw Refused("DELTA_ICEBERG_COMPAT_VIOLATION",
                  "It stores INT96 timestamps, which the table no longer allows in new files. "
                  "Rewrite it with Spark's REORG TABLE first.");
  }
  if (!layout.allow_shredded_variants &&
      std::ranges::contains(column.path()->ToDotVector(), "typed_value")) {
    throw Refused("UNSUPPORTED_FILE_LAYOUT",
                  "It stores shredded variants, which the table no longer allows in new files. "
                  "With Spark, set delta.enableVariantShredding to true, or rewrite it first.");
  }
}

// The table's bounds of an INT96 column, if the few rows that go lie well inside them. Otherwise a
// bound could be a deleted row's time.
std::optional<GrowingSummary> FindLastingBounds(const DataFile& file, int leaf,
                                                const PositionSet& omitted) {
  constexpr int64_t kRowsPerOmitted = 10'000;
  // More than a format's bounds are rounded by.
  constexpr int64_t kMarginMicros = 120'000'000;
  const ParquetFile& stored = file.parquet();
  const auto known = std::ranges::find_if(file.scan().time_bounds, [&](const auto& bounds) {
    const StoredField* field = file.Find(*FindField(file.layout().schema, bounds.first));
    return field != nullptr && field->column_index == leaf;
  });
  if (known == file.scan().time_bounds.end() ||
      omitted.size() > 1 + (stored.rows() / kRowsPerOmitted))
    return std::nullopt;
  const auto [min, max] = known->second;
  const PositionSet kept = omitted.Complement(stored.rows());
  for (int group = 0; group < stored.group_count(); ++group) {
    if (omitted.CountIn(stored.group(group)) == 0) continue;
    const ColumnSummary gone =
        SummarizeInt96(stored, group, leaf, kept.GapsIn(stored.group(group)));
    if (gone.nulls != 0 || gone.min <= Value(min + kMarginMicros) ||
        gone.max >= Value(max - kMarginMicros))
      return std::nullopt;
  }
  return GrowingSummary{{.min = min, .max = max, .nulls = 0}};
}

class Splicer {
 public:
  Splicer(const DataFile& file, KeptFields kept, std::vector<AddedColumn> added,
          const ClearedFields& cleared, std::unique_ptr<ObjectWriter> output)
      : file_(file),
        source_(file.parquet()),
        added_(std::move(added)),
        cleared_(cleared),
        schema_(PlanOutputSchema(file, std::move(kept), added_, cleared)),
        descriptors_(ToArrowMetadata(schema_.footer)) {
    output->EncryptLike(source_.object());
    sink_ = std::make_shared<ObjectSink>(std::move(output));
    for (int leaf = 0; leaf < descriptors_->num_columns(); ++leaf) {
      CheckAllowed(file.layout(), *descriptors_->schema()->Column(leaf));
    }
  }

  // Also gives the summaries of its INT96 columns by leaf, since the old file's pages are known.
  std::map<int, GrowingSummary> WriteAndSummarize(const PositionSet& omitted) {
    std::map<int, GrowingSummary> summaries;
    for (const auto& [leaf, output] : std::views::enumerate(schema_.leaves)) {
      if (output.source != OutputLeaf::Source::kStored || !cleared_.empty()) continue;
      const parquet::ColumnDescriptor& column = source_.column(output.index);
      if (column.physical_type() != parquet::Type::INT96 || column.max_repetition_level() > 0)
        continue;
      const auto known = FindLastingBounds(file_, output.index, omitted);
      (known ? summaries : int96_)[static_cast<int>(leaf)] = known.value_or(GrowingSummary());
    }
    Write(omitted);
    summaries.merge(int96_);
    return summaries;
  }

  void Write(const PositionSet& omitted) {
    sink_->Append(kParquetMagic);
    for (int group = 0; group < source_.group_count(); ++group) {
      const RowRange range = source_.group(group);
      const int64_t rows = range.size() - omitted.CountIn(range);
      if (rows > 0) WriteGroup(group, omitted.GapsIn(range), rows);
    }
    WritePageIndexes();
    WriteFooter();
    sink_->Finish();
  }

 private:
  struct Group {
    // Packed.
    Thrift metadata;
    // By leaf.
    std::vector<std::string> column_indexes;
    std::vector<std::string> offset_indexes;
  };

  WrittenChunk WriteChunk(int group, int leaf, std::span<const RowRange> kept, int64_t rows) {
    const auto [source, index] = schema_.leaves[leaf];
    const parquet::ColumnDescriptor& column = *descriptors_->schema()->Column(leaf);
    const bool stored = source == OutputLeaf::Source::kStored;
    const bool whole = rows == source_.group(group).size();
    if (source != OutputLeaf::Source::kAdded) ExpectChunks(group, index, whole);
    const auto clearings = source == OutputLeaf::Source::kAdded ? std::vector<ChunkClearing>()
                                                                : cleared_.ForChunk(group, index);
    if (int96_.contains(leaf)) int96_[leaf].Add(SummarizeInt96(source_, group, index, kept), rows);
    if (stored && whole && clearings.empty() && CanCopyChunk(source_, group, index)) {
      WrittenChunk copy = CopyChunk(source_, group, index, *sink_);
      // The path is longer where a legacy list has been made standard.
      auto& path = copy.column.At(ids::column::kPath).items();
      path.clear();
      for (std::string& name : std::vector(column.path()->ToDotVector()))
        path.push_back(Thrift::Binary(std::move(name)));
      return copy;
    }
    ChunkEncoder encoder(
        column, stored ? ChunkStyle::Of(source_, group, index) : NewStyle(group, leaf), sink_);
    if (source == OutputLeaf::Source::kAdded) {
      FillAddedColumn(file_, group, added_[index], kept, encoder);
    } else {
      FilterChunk({source_, group, index, kept, clearings},
                  stored ? ChunkContent::kValues : ChunkContent::kShapeOnly, encoder);
    }
    return encoder.Finish(rows);
  }

  // A row group that loses rows is read to its end. In any other, single chunks are inspected.
  void ExpectChunks(int group, int leaf, bool only_this) const {
    const Thrift& last =
        source_.chunk(group, only_this ? leaf : source_.metadata().num_columns() - 1)
            .At(ids::chunk::kMetaData);
    const int64_t start = ChunkStart(source_.chunk(group, leaf).At(ids::chunk::kMetaData));
    const int64_t end = ChunkStart(last) + last.At(ids::column::kTotalCompressedSize).number();
    const ByteRange range{start, std::max<int64_t>(end - start, 0)};
    source_.object().Expect({&range, 1});
  }

  ChunkStyle NewStyle(int group, int leaf) const {
    const ChunkStyle first = ChunkStyle::Of(source_, group, 0);
    ChunkStyle style{.codec = first.codec, .page_index = first.page_index};
    const auto [source, index] = schema_.leaves[leaf];
    if (source == OutputLeaf::Source::kAdded &&
        added_[index].fill != AddedColumn::Fill::kConstant) {
      style.encoding = parquet::Encoding::DELTA_BINARY_PACKED;
    }
    return style;
  }

  void WriteGroup(int group, std::span<const RowRange> kept, int64_t rows) {
    const int64_t start = sink_->position();
    std::vector<WrittenChunk> chunks;
    int64_t uncompressed = 0;
    for (int leaf = 0; leaf < std::ssize(schema_.leaves); ++leaf) {
      chunks.push_back(WriteChunk(group, leaf, kept, rows));
      const int64_t size = chunks.back().column.At(ids::column::kTotalUncompressedSize).number();
      if (size < 0 || __builtin_add_overflow(uncompressed, size, &uncompressed)) {
        throw Damaged("CORRUPT_FILE", "A column's size is impossible.");
      }
    }
    Thrift metadata = Thrift::Struct();
    metadata.Set(ids::group::kTotalByteSize, Thrift::I64(uncompressed));
    metadata.Set(ids::group::kNumRows, Thrift::I64(rows));
    metadata.Set(ids::group::kFileOffset, Thrift::I64(start));
    metadata.Set(ids::group::kTotalCompressedSize, Thrift::I64(sink_->position() - start));
    if (groups_.size() <= INT16_MAX) {
      metadata.Set(ids::group::kOrdinal, Thrift::I16(std::ssize(groups_)));
    }
    const Thrift* sorting = source_.row_group(group).Find(ids::group::kSortingColumns);
    if (sorting != nullptr && schema_.keeps_leaves && cleared_.empty()) {
      metadata.Set(ids::group::kSortingColumns, *sorting);
    }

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
  }

  // Records in `owner` that `bytes`, if any, go at `position`, and moves that past them.
  static void Place(std::string_view bytes, int64_t& position, Thrift& owner, ThriftId offset_id,
                    ThriftId length_id) {
    if (bytes.empty()) return;
    owner.Set(offset_id, Thrift::I64(position));
    owner.Set(length_id, Thrift::I32(std::ssize(bytes)));
    position += std::ssize(bytes);
  }

  // Readers fetch each kind of index in one range.
  void WritePageIndexes() {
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

  void WriteFooter() {
    for (Group& group : groups_) {
      schema_.footer.At(ids::file::kRowGroups).items().push_back(std::move(group.metadata));
    }
    schema_.footer.Set(ids::file::kNumRows, Thrift::I64(rows_));
    const std::string footer = schema_.footer.Encode();
    const auto length = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(footer.size()));
    sink_->Append(footer);
    sink_->Append({length.data(), length.size()});
    sink_->Append(kParquetMagic);
  }

  const DataFile& file_;
  const ParquetFile& source_;
  std::vector<AddedColumn> added_;
  const ClearedFields& cleared_;
  OutputSchema schema_;
  std::shared_ptr<parquet::FileMetaData> descriptors_;
  std::shared_ptr<ObjectSink> sink_;
  std::vector<Group> groups_;
  // By output leaf.
  std::map<int, GrowingSummary> int96_;
  int64_t rows_ = 0;
};

std::vector<AddedColumn> MissingConstants(const DataFile& file) {
  std::vector<AddedColumn> missing;
  if (!file.layout().store_constants) return missing;
  for (const Field& field : file.layout().schema) {
    const auto* constant = file.FindConstant(field);
    if (constant != nullptr && file.Find(field) == nullptr && field.native_type.empty())
      missing.push_back({field, *constant});
  }
  return missing;
}

}  // namespace

WrittenFile Splice(const DataFile& file, const PositionSet& omitted, ObjectStore& store,
                   const Location& output, std::span<const ClearedField> cleared) {
  const ClearedFields stored(file, cleared);
  const FileLayout& layout = file.layout();
  const FileScanTask& scan = file.scan();
  std::vector<AddedColumn> added = MissingConstants(file);
  if (layout.row_id && scan.first_row_id) {
    added.push_back({*layout.row_id, *scan.first_row_id, AddedColumn::Fill::kStoredOrCounted});
  }
  if (layout.row_version && scan.row_version) {
    added.push_back({*layout.row_version, *scan.row_version, AddedColumn::Fill::kStoredOrValue,
                     &stored.rows()});
  }
  KeptFields kept(file);
  kept.DropUnusedKeys(omitted, stored);
  const auto int96 = Splicer(file, std::move(kept), std::move(added), stored, store.Create(output))
                         .WriteAndSummarize(omitted);
  return SummarizeFile(store, layout, output, int96);
}

WrittenFile WriteChanges(const DataFile& file, const PositionSet& rows,
                         const std::string& change_type, ObjectStore& store, const Location& output,
                         std::span<const ClearedField> cleared) {
  const ClearedFields stored(file, cleared);
  std::vector<AddedColumn> added = MissingConstants(file);
  added.push_back({Field::Of(std::string(kChangeTypeColumn), Type::kString), change_type});
  const PositionSet others = rows.Complement(file.parquet().rows());
  KeptFields kept(file);
  kept.DropUnusedKeys(others, stored);
  for (const auto& lineage : {file.layout().row_id, file.layout().row_version}) {
    if (const StoredField* column = lineage ? file.Find(*lineage) : nullptr) kept.Drop(*column);
  }
  Splicer(file, std::move(kept), std::move(added), stored, store.Create(output)).Write(others);
  return SummarizeFile(store, {}, output);
}

}  // namespace lakesweep
