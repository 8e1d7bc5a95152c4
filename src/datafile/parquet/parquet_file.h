#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include "base/error.h"
#include "datafile/parquet/footer.h"
#include "datafile/parquet/page_index.h"
#include "datafile/position_set.h"
#include "storage/object_store.h"

namespace parquet {
class ColumnChunkMetaData;
namespace arrow {
struct SchemaField;
}  // namespace arrow
}  // namespace parquet

namespace lakesweep {

using StoredField = parquet::arrow::SchemaField;
using BatchVisitor = std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>;

// With the position of the batch's first row.
using PlacedBatchVisitor =
    std::function<void(const std::shared_ptr<arrow::RecordBatch>&, int64_t first)>;

// An open Parquet file, as it is stored. Not thread-safe.
//
// Only a window of its row groups is decoded at a time. So a reference into one group's metadata
// lasts until another group is asked for.
class ParquetFile {
 public:
  // `prepare` may edit the footer before it is interpreted.
  explicit ParquetFile(std::shared_ptr<ObjectReader> object,
                       const std::function<void(Thrift&)>& prepare = nullptr);
  ~ParquetFile();

  ObjectReader& object() const { return *object_; }
  // Do not ask these two for row groups.
  const Thrift& footer() const { return footer_.file; }
  const parquet::FileMetaData& metadata() const;
  const parquet::ColumnDescriptor& column(int leaf) const;
  // The top-level fields. INT96 reads as microseconds: nanoseconds would turn 9999 into 1816.
  const std::vector<StoredField>& fields() const;

  int64_t rows() const { return footer_.rows.empty() ? 0 : footer_.rows.back().end; }
  int group_count() const { return static_cast<int>(footer_.rows.size()); }
  RowRange group(int index) const { return footer_.rows.at(index); }
  // The footer's RowGroup and ColumnChunk.
  const Thrift& row_group(int group) const;
  const Thrift& chunk(int group, int leaf) const;
  std::unique_ptr<parquet::ColumnChunkMetaData> arrow_chunk(int group, int leaf) const;
  arrow::Compression::type compression(int group, int leaf) const;

  StoredPages OpenPages(int group, int leaf) const;
  // Where ScanInt96 of a whole chunk is kept for later. Empty until it is filled.
  std::vector<IndexedPage>& scanned_int96(int group, int leaf) const;

  // Tells the storage that these chunks are about to be read.
  void Expect(int group, std::span<const int> leaves) const;
  // Decodes the given leaf columns of one row group, a bounded batch at a time. Pages without any
  // of the `wanted` rows may be left out.
  void Read(int group, const std::vector<int>& leaves, std::span<const RowRange> wanted,
            const PlacedBatchVisitor& visit) const;

  // All rows, for a caller that checks their number itself.
  std::shared_ptr<arrow::RecordBatchReader> Stream(int group, const std::vector<int>& leaves,
                                                   int64_t batch_rows = 64 << 10) const;

 private:
  struct Columns;
  struct Window;
  const std::shared_ptr<Window>& WindowOf(int group) const;
  // With Arrow's metadata and reader, which cost more than all the rest of a small file.
  const std::shared_ptr<Window>& ArrowWindowOf(int group) const;
  std::vector<RowRange> WidenToPages(int group, std::span<const int> leaves,
                                     std::span<const RowRange> wanted) const;

  std::shared_ptr<ObjectReader> object_;
  Footer footer_;
  int groups_per_window_ = 1;
  std::shared_ptr<const Columns> columns_;
  // The first one stays, since its chunks serve as models for new ones.
  mutable std::shared_ptr<Window> first_;
  mutable std::shared_ptr<Window> later_;
  // While a Read is under way: the rows of the pages that it takes, if not all.
  mutable std::span<const RowRange> only_;
};

arrow::FieldVector ArrowFieldsOf(const std::vector<StoredField>& fields);
void AppendLeaves(const StoredField& field, std::vector<int>& leaves);

// A name in `folder` that no other attempt at any task will use.
Location NewParquetName(const Location& folder);

// The exception being handled, as an Error that names the file.
Error FileError(const Location& file);

}  // namespace lakesweep
