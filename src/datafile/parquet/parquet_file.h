#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include "base/error.h"
#include "datafile/parquet/thrift.h"
#include "datafile/position_set.h"
#include "storage/object_store.h"

namespace parquet {
class ParquetFileReader;
namespace arrow {
struct SchemaField;
}  // namespace arrow
}  // namespace parquet

namespace lakesweep {

using StoredField = parquet::arrow::SchemaField;
using BatchVisitor = std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>;

// An open Parquet file, as it is stored. Not thread-safe.
class ParquetFile {
 public:
  // `prepare` may edit the footer before it is interpreted.
  explicit ParquetFile(std::shared_ptr<ObjectReader> object,
                       const std::function<void(Thrift&)>& prepare = nullptr);
  ~ParquetFile();

  ObjectReader& object() const { return *object_; }
  std::shared_ptr<arrow::io::RandomAccessFile> arrow_file() const;
  const Thrift& footer() const { return footer_; }
  const parquet::FileMetaData& metadata() const { return *metadata_; }
  parquet::ParquetFileReader& pages() const;
  // The top-level fields. INT96 reads as microseconds: nanoseconds would turn 9999 into 1816.
  const std::vector<StoredField>& fields() const;

  int64_t rows() const { return groups_.empty() ? 0 : groups_.back().end; }
  int group_count() const { return static_cast<int>(groups_.size()); }
  RowRange group(int index) const { return groups_.at(index); }
  // The footer's ColumnChunk.
  const Thrift& chunk(int group, int leaf) const;
  // The header of a chunk's first page, as far as its checksum. Arrow does not pass this on.
  Thrift ReadFirstPageHeader(int group, int leaf) const;

  // Tells the storage that these chunks are about to be read.
  void Expect(int group, std::span<const int> leaves) const;
  // Decodes the given leaf columns of one row group, a bounded batch at a time.
  void Read(int group, const std::vector<int>& leaves, const BatchVisitor& visit) const;

  // As Read, for a caller that checks the number of rows itself.
  std::unique_ptr<arrow::RecordBatchReader> Stream(int group, const std::vector<int>& leaves,
                                                   int64_t batch_rows = 64 << 10) const;

 private:
  std::shared_ptr<ObjectReader> object_;
  Thrift footer_;

  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<RowRange> groups_;
};

// Streaming keeps memory flat however large a column chunk is.
parquet::ReaderProperties StreamingProperties();

arrow::FieldVector ArrowFieldsOf(const std::vector<StoredField>& fields);
void AppendLeaves(const StoredField& field, std::vector<int>& leaves);

// A name in `folder` that no other attempt at any task will use.
Location NewParquetName(const Location& folder);

// The exception being handled, as an Error that names the file.
Error FileError(const Location& file);

}  // namespace lakesweep
