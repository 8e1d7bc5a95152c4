#pragma once

#include <generator>
#include <map>
#include <span>

#include "datafile/bounds.h"
#include "datafile/file_scan_task.h"
#include "datafile/parquet/bloom_filter.h"
#include "datafile/parquet/parquet_file.h"
#include "datafile/position_set.h"

namespace lakesweep {

using Batches =
    std::generator<const std::shared_ptr<arrow::RecordBatch>&, void, std::allocator<char>>;

// A Parquet file read with its table's schema and deletes. `layout` and `scan` must outlive it. Not
// thread-safe.
class DataFile {
 public:
  DataFile(ObjectStore& store, const FileLayout& layout, const FileScanTask& scan);

  const ParquetFile& parquet() const { return parquet_; }
  const FileLayout& layout() const { return layout_; }
  const FileScanTask& scan() const { return scan_; }
  // The "hidden" rows: still stored, but deleted by a deletion vector or delete file.
  const PositionSet& hidden() const { return hidden_; }

  // The stored top-level field that holds `column`, or null.
  const StoredField* Find(const Field& column) const;

  // The value of a column that is the same in all rows without being stored.
  const std::optional<Value>* FindConstant(const Field& column) const;

  // Every stored row of a row group, hidden ones too, with the columns' table types.
  void Read(int group, std::span<const Field> columns, const BatchVisitor& visit) const;
  // The same, but pages without any of the `wanted` rows may be left out.
  void Read(int group, std::span<const Field> columns, std::span<const RowRange> wanted,
            const PlacedBatchVisitor& visit) const;
  // The rows that are not hidden.
  void ReadLive(std::span<const Field> columns, const BatchVisitor& visit) const;
  // Those of one row group, as the caller asks for them.
  Batches StreamLive(int group, std::span<const Field> columns) const;
  // Of a batch that starts at the position `first`. Null if there are none.
  std::shared_ptr<arrow::RecordBatch> LiveRowsOf(const std::shared_ptr<arrow::RecordBatch>& batch,
                                                 int64_t first) const;

  // The stored field that a path through structs leads to, or null.
  const StoredField* Find(std::span<const Field* const> path) const;
  // What the footer and the table tell of such a field in one row group.
  Bounds GroupBounds(int group, std::span<const Field* const> path) const;
  // The same for each of its pages, by the position after the page's last row. Empty if the file
  // does not tell.
  std::map<int64_t, Bounds> PageBounds(int group, std::span<const Field* const> path) const;
  // Whether those bounds come from the values, as for INT96, and not from an index.
  bool ReadsPageBounds(std::span<const Field* const> path) const;
  // Null if the row group has no bloom filter of that field.
  ValueProbe Probe(int group, std::span<const Field* const> path) const;

 private:
  std::vector<int> LeavesOf(std::span<const Field> columns) const;
  // `stored` has those leaves.
  std::shared_ptr<arrow::RecordBatch> Complete(std::span<const Field> columns,
                                               const arrow::RecordBatch& stored) const;
  // Null for a field that is not stored, has parts, or is overridden by a constant.
  const StoredField* FindLeaf(std::span<const Field* const> path) const;

  const FileLayout& layout_;
  const FileScanTask& scan_;
  ParquetFile parquet_;
  arrow::FieldVector stored_fields_;
  PositionSet hidden_;
};

}  // namespace lakesweep
