#pragma once

#include <memory>
#include <set>
#include <string>

#include <arrow/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include "datafile/file_scan_task.h"
#include "storage/object_store.h"

namespace parquet::arrow {
class FileWriter;
}  // namespace parquet::arrow

namespace lakesweep {

class ObjectSink;

inline constexpr int64_t kRowGroupRows = 128 << 10;

// A whole file in memory, as DataFileWriter would store these columns.
std::string EncodeParquet(const Schema& columns, const arrow::Table& rows,
                          arrow::Compression::type codec);

// Writes new rows to a data file. The rows have some or all of the layout's columns, by name and
// with their Arrow types, and the same ones each time. The store and layout must outlive it.
class DataFileWriter {
 public:
  DataFileWriter(ObjectStore& store, const FileLayout& layout, Location output);
  ~DataFileWriter();

  // Whether `rows` may go in this file. False if they would add the first NaN to a column whose min
  // and max are being recorded.
  bool Accepts(const arrow::Table& rows) const;
  // Writes `rows` as one row group, unless there are far more than kRowGroupRows.
  void Write(const arrow::Table& rows);
  WrittenFile Finish();
  int64_t size() const;

 private:
  ObjectStore& store_;
  const FileLayout& layout_;
  Location output_;
  std::set<std::string> with_nan_;
  std::shared_ptr<ObjectSink> sink_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace lakesweep
