#include "datafile/rewrite/splicer.h"

#include <algorithm>
#include <ranges>

#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"
#include "datafile/rewrite/added_column.h"
#include "datafile/rewrite/chunk_copy.h"
#include "datafile/rewrite/chunk_filter.h"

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

Splicer::Splicer(const DataFile& file, const PositionSet& omitted, const ClearedFields& cleared)
    : file_(file),
      source_(file.parquet()),
      omitted_(omitted),
      cleared_(cleared),
      added_(MissingConstants(file)) {
  const FileLayout& layout = file.layout();
  const FileScanTask& scan = file.scan();
  if (layout.row_id && scan.first_row_id)
    added_.push_back({*layout.row_id, *scan.first_row_id, AddedColumn::Fill::kStoredOrCounted});
  if (layout.row_version && scan.row_version) {
    added_.push_back({*layout.row_version, *scan.row_version, AddedColumn::Fill::kStoredOrValue,
                      &cleared.rows()});
  }
  KeptFields kept(file);
  kept.DropUnusedKeys(omitted, cleared);
  schema_ = PlanOutputSchema(file, std::move(kept), added_, cleared);
}

Splicer::Splicer(const DataFile& file, const PositionSet& omitted, const ClearedFields& cleared,
                 const std::string& change_type)
    : file_(file),
      source_(file.parquet()),
      omitted_(omitted),
      cleared_(cleared),
      added_(MissingConstants(file)) {
  added_.push_back({Field::Of(std::string(kChangeTypeColumn), Type::kString), change_type});
  KeptFields kept(file);
  kept.DropUnusedKeys(omitted, cleared);
  for (const auto& lineage : {file.layout().row_id, file.layout().row_version}) {
    if (const StoredField* column = lineage ? file.Find(*lineage) : nullptr) kept.Drop(*column);
  }
  schema_ = PlanOutputSchema(file, std::move(kept), added_, cleared);
}

OutputFile Splicer::Start(std::unique_ptr<ObjectWriter> output) const {
  output->EncryptLike(source_.object());
  OutputFile file(schema_.footer, std::move(output));
  for (int leaf = 0; leaf < file.leaf_count(); ++leaf)
    CheckAllowed(file_.layout(), file.column(leaf));
  return file;
}

void Splicer::WriteGroup(int group, OutputFile& output) const {
  const std::vector<RowRange> kept = omitted_.GapsIn(source_.group(group));
  const int64_t rows = CountRows(kept);
  if (rows == 0) return;
  std::vector<WrittenChunk> chunks;
  chunks.reserve(output.leaf_count());
  for (int leaf = 0; leaf < output.leaf_count(); ++leaf)
    chunks.push_back(WriteChunk(group, leaf, kept, rows, output));
  const bool keeps_order = schema_.keeps_leaves && cleared_.empty();
  output.EndGroup(
      std::move(chunks), rows,
      keeps_order ? source_.row_group(group).Find(ids::group::kSortingColumns) : nullptr);
}

std::map<int, GrowingSummary> Splicer::SummarizeInt96Columns() const {
  std::map<int, GrowingSummary> summaries;
  // The old leaf of each that must be read.
  std::map<int, int> unknown;
  for (const auto& [leaf, output] : std::views::enumerate(schema_.leaves)) {
    if (output.source != OutputLeaf::Source::kStored || !cleared_.empty()) continue;
    const parquet::ColumnDescriptor& column = source_.column(output.index);
    if (column.physical_type() != parquet::Type::INT96 || column.max_repetition_level() > 0)
      continue;
    const auto known = FindLastingBounds(file_, output.index, omitted_);
    summaries[static_cast<int>(leaf)] = known.value_or(GrowingSummary());
    if (!known) unknown[static_cast<int>(leaf)] = output.index;
  }
  for (int group = 0; group < source_.group_count() && !unknown.empty(); ++group) {
    const std::vector<RowRange> kept = omitted_.GapsIn(source_.group(group));
    for (const auto [leaf, old_leaf] : unknown) {
      if (CountRows(kept) > 0)
        summaries[leaf].Add(SummarizeInt96(source_, group, old_leaf, kept), CountRows(kept));
    }
  }
  return summaries;
}

WrittenChunk Splicer::WriteChunk(int group, int leaf, std::span<const RowRange> kept, int64_t rows,
                                 OutputFile& output) const {
  const auto [source, index] = schema_.leaves[leaf];
  const parquet::ColumnDescriptor& column = output.column(leaf);
  const bool stored = source == OutputLeaf::Source::kStored;
  const bool whole = rows == source_.group(group).size();
  if (source != OutputLeaf::Source::kAdded) ExpectChunks(group, index, whole);
  const auto clearings = source == OutputLeaf::Source::kAdded ? std::vector<ChunkClearing>()
                                                              : cleared_.ForChunk(group, index);
  if (stored && whole && clearings.empty() && CanCopyChunk(source_, group, index)) {
    WrittenChunk copy = CopyChunk(source_, group, index, *output.sink());
    // The path is longer where a legacy list has been made standard.
    auto& path = copy.column.At(ids::column::kPath).items();
    path.clear();
    for (std::string& name : std::vector(column.path()->ToDotVector()))
      path.push_back(Thrift::Binary(std::move(name)));
    return copy;
  }
  ChunkEncoder encoder(column,
                       stored ? ChunkStyle::Of(source_, group, index) : NewStyle(group, leaf),
                       output.sink());
  if (source == OutputLeaf::Source::kAdded) {
    FillAddedColumn(file_, group, added_[index], kept, encoder);
  } else {
    FilterChunk({source_, group, index, kept, clearings},
                stored ? ChunkContent::kValues : ChunkContent::kShapeOnly, encoder);
  }
  return encoder.Finish(rows);
}

// A row group that loses rows is read to its end. In any other, single chunks are inspected.
void Splicer::ExpectChunks(int group, int leaf, bool only_this) const {
  const Thrift& last = source_.chunk(group, only_this ? leaf : source_.metadata().num_columns() - 1)
                           .At(ids::chunk::kMetaData);
  const int64_t start = ChunkStart(source_.chunk(group, leaf).At(ids::chunk::kMetaData));
  const int64_t end = ChunkStart(last) + last.At(ids::column::kTotalCompressedSize).number();
  const ByteRange range{start, std::max<int64_t>(end - start, 0)};
  source_.object().Expect({&range, 1});
}

ChunkStyle Splicer::NewStyle(int group, int leaf) const {
  const ChunkStyle first = ChunkStyle::Of(source_, group, 0);
  ChunkStyle style{.codec = first.codec, .page_index = first.page_index};
  const auto [source, index] = schema_.leaves[leaf];
  if (source == OutputLeaf::Source::kAdded && added_[index].fill != AddedColumn::Fill::kConstant) {
    style.encoding = parquet::Encoding::DELTA_BINARY_PACKED;
  }
  return style;
}

}  // namespace lakesweep
