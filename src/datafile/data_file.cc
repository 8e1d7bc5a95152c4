#include "datafile/data_file.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>
#include <parquet/schema.h>

#include "base/arrow_status.h"
#include "datafile/conform.h"
#include "datafile/delete_files.h"
#include "datafile/field_ids.h"
#include "datafile/parquet/standard_lists.h"
#include "datafile/parquet/summary.h"

namespace lakesweep {
namespace {

PositionSet ReadVector(ObjectStore& store, const VectorSource& source, int64_t rows) {
  PositionSet set = source.file ? PositionSet::Deserialize(UnframeVector(
                                      store.Open(*source.file)->Read(source.offset, source.length)))
                                : PositionSet::Deserialize(source.bytes);
  if (set.size() != source.cardinality || set.CountIn({0, rows}) != set.size()) {
    throw Failed("DELTA_DELETION_VECTOR_CARDINALITY_MISMATCH",
                 "Its deletion vector does not fit it, or the count in the table's metadata.");
  }
  return set;
}

std::shared_ptr<ObjectReader> OpenAsParquet(ObjectStore& store, const FileScanTask& scan) {
  if (scan.problem) throw Error(*scan.problem);
  if (scan.format == "PARQUET") {
    return scan.object_version.empty() ? store.Open(scan.location)
                                       : store.OpenVersion(scan.location, scan.object_version);
  }
  throw Refused("UNSUPPORTED_FILE_FORMAT",
                "It is an {} file and would have to be read, but lakesweep reads only Parquet. "
                "Rewrite it with Spark first.",
                scan.format);
}

// The rows of `batch`, which starts at position `first`, that lie in `ranges`.
std::shared_ptr<arrow::RecordBatch> TakeRanges(const std::shared_ptr<arrow::RecordBatch>& batch,
                                               int64_t first, const std::vector<RowRange>& ranges) {
  if (ranges.size() == 1) return batch->Slice(ranges[0].begin - first, ranges[0].size());
  arrow::Int64Builder indexes;
  for (const RowRange range : ranges) {
    for (int64_t row = range.begin; row < range.end; ++row) Check(indexes.Append(row - first));
  }
  return Unwrap(arrow::compute::Take(batch, Unwrap(indexes.Finish()))).record_batch();
}

Bounds ToBounds(const Field& column, const ColumnSummary& summary, RowRange rows) {
  return IfPlausible(column, {summary.min, summary.max, summary.nulls != 0,
                              summary.nulls != rows.size() || summary.min.has_value()});
}

}  // namespace

DataFile::DataFile(ObjectStore& store, const FileLayout& layout, const FileScanTask& scan)
    : layout_(layout),
      scan_(scan),
      parquet_(OpenAsParquet(store, scan),
               [&](Thrift& footer) {
                 if (layout.can_drop_columns) StandardizeLists(footer);
                 AssignFieldIds(layout, footer);
               }),
      stored_fields_(ArrowFieldsOf(parquet_.fields())),
      hidden_(scan.deletes ? ReadVector(store, *scan.deletes, parquet_.rows()) : PositionSet()) {
  if (!scan.delete_files.empty()) hidden_.Add(ReadDeleteFiles(store, *this));
}

const std::optional<Value>* DataFile::FindConstant(const Field& column) const {
  if (const auto partition = scan_.constants.find(column.name); partition != scan_.constants.end())
    return &partition->second;
  if (!HasDefault(layout_, column) || column.type >= Type::kVoid || Find(column) != nullptr)
    return nullptr;
  const auto& initial = layout_.defaults.at(*column.id);
  return initial ? &initial : nullptr;
}

const StoredField* DataFile::Find(const Field& column) const {
  const auto index = FindStored(layout_, column, stored_fields_);
  return index ? &parquet_.fields()[*index] : nullptr;
}

void DataFile::Read(int group, std::span<const Field> columns, const BatchVisitor& visit) const {
  Read(group, columns, std::array{parquet_.group(group)},
       [&](const auto& batch, int64_t /*first*/) { visit(batch); });
}

void DataFile::Read(int group, std::span<const Field> columns, std::span<const RowRange> wanted,
                    const PlacedBatchVisitor& visit) const {
  parquet_.Read(group, LeavesOf(columns), wanted, [&](const auto& stored, int64_t first) {
    visit(Complete(columns, *stored), first);
  });
}

std::vector<int> DataFile::LeavesOf(std::span<const Field> columns) const {
  std::vector<int> leaves;
  for (const Field& column : columns) {
    if (const StoredField* stored = scan_.constants.contains(column.name) ? nullptr : Find(column))
      AppendLeaves(*stored, leaves);
  }
  return leaves;
}

std::shared_ptr<arrow::RecordBatch> DataFile::Complete(std::span<const Field> columns,
                                                       const arrow::RecordBatch& stored) const {
  arrow::ArrayVector arrays;
  // Arrow gives the columns in the order in which their leaves were asked for.
  int next = 0;
  for (const Field& column : columns) {
    if (const auto* constant = FindConstant(column)) {
      arrays.push_back(RepeatValue(column, *constant, stored.num_rows()));
    } else if (Find(column) != nullptr) {
      arrays.push_back(Conform(layout_, column, stored.column(next++)));
    } else {
      arrays.push_back(FillAbsent(layout_, column, stored.num_rows()));
    }
  }
  return arrow::RecordBatch::Make(arrow::schema(ToArrowFields(columns)), stored.num_rows(),
                                  std::move(arrays));
}

std::shared_ptr<arrow::RecordBatch> DataFile::LiveRowsOf(
    const std::shared_ptr<arrow::RecordBatch>& batch, int64_t first) const {
  const auto live = hidden_.GapsIn({first, first + batch->num_rows()});
  return live.empty() ? nullptr : TakeRanges(batch, first, live);
}

void DataFile::ReadLive(std::span<const Field> columns, const BatchVisitor& visit) const {
  for (int group = 0; group < parquet_.group_count(); ++group) {
    for (const auto& batch : StreamLive(group, columns)) visit(batch);
  }
}

Batches DataFile::StreamLive(int group, std::span<const Field> columns) const {
  RowRange left = parquet_.group(group);
  if (hidden_.CountIn(left) == left.size()) co_return;
  const auto batches = parquet_.Stream(group, LeavesOf(columns));
  while (const auto stored = Unwrap(batches->Next())) {
    const int64_t first = std::exchange(left.begin, left.begin + stored->num_rows());
    if (left.begin > left.end) break;
    if (const auto live = LiveRowsOf(Complete(columns, *stored), first)) co_yield live;
  }
  if (left.begin != left.end)
    throw Damaged("CORRUPT_FILE", "A row group does not have the rows it declares.");
}

const StoredField* DataFile::Find(std::span<const Field* const> path) const {
  const StoredField* stored = Find(*path[0]);
  for (const Field* member : path.subspan(1)) {
    if (stored == nullptr || stored->field->type()->id() != arrow::Type::STRUCT) return nullptr;
    const auto index = FindStored(layout_, *member, ArrowFieldsOf(stored->children));
    stored = index ? &stored->children[*index] : nullptr;
  }
  return stored;
}

Bounds DataFile::GroupBounds(int group, std::span<const Field* const> path) const {
  const Field& column = *path.back();
  const bool is_top = path.size() == 1;
  if (const auto* constant = is_top ? FindConstant(column) : nullptr)
    return Bounds::OfConstant(*constant);
  const StoredField* stored = Find(path);
  if (stored == nullptr)
    return !is_top || HasDefault(layout_, column) ? Bounds() : Bounds::OfConstant(std::nullopt);
  if (!stored->is_leaf()) return {};
  return ToBounds(column, SummarizeChunk(parquet_, group, stored->column_index, column),
                  parquet_.group(group));
}

std::map<int64_t, Bounds> DataFile::PageBounds(int group,
                                               std::span<const Field* const> path) const {
  const StoredField* stored = FindLeaf(path);
  if (stored == nullptr) return {};
  std::map<int64_t, Bounds> pages;
  for (const auto& [rows, summary] :
       SummarizePages(parquet_, group, stored->column_index, *path.back()))
    pages[rows.end] = ToBounds(*path.back(), summary, rows);
  return pages;
}

bool DataFile::ReadsPageBounds(std::span<const Field* const> path) const {
  const StoredField* stored = FindLeaf(path);
  return stored != nullptr &&
         parquet_.column(stored->column_index).physical_type() == parquet::Type::INT96;
}

ValueProbe DataFile::Probe(int group, std::span<const Field* const> path) const {
  const StoredField* stored = FindLeaf(path);
  return stored == nullptr ? nullptr
                           : OpenBloomFilter(parquet_, group, stored->column_index, *path.back());
}

const StoredField* DataFile::FindLeaf(std::span<const Field* const> path) const {
  const StoredField* stored = scan_.constants.contains(path[0]->name) ? nullptr : Find(path);
  return stored != nullptr && stored->is_leaf() ? stored : nullptr;
}

}  // namespace lakesweep
