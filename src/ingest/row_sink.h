#pragma once

#include <list>
#include <map>
#include <mutex>

#include "datafile/parquet/file_writer.h"
#include "lifecycle/context.h"

namespace lakesweep::ingest {

// Gathers rows from several threads into well-sized files and row groups, in bounded memory. The
// thread that fills a row group encodes it.
class RowSink {
 public:
  RowSink(const Table& table, const Context& context)
      : table_(table), info_(table.info()), context_(context) {}

  // `rows` have all the table's columns. Thread-safe.
  void Add(const std::shared_ptr<arrow::RecordBatch>& rows);
  std::vector<NewFile> Finish();
  // Deletes what it has written so far.
  void Abandon();

 private:
  struct Buffer {
    arrow::RecordBatchVector batches;
    int64_t rows = 0;
    int64_t bytes = 0;
  };
  struct OpenFile {
    Constants partition;
    std::unique_ptr<DataFileWriter> writer;
  };

  void AddToPartition(const Constants& partition, std::shared_ptr<arrow::RecordBatch> rows);
  void Write(const Constants& partition, const Buffer& buffer, bool is_last);
  OpenFile TakeIdleFile(const Constants& partition);
  void Close(OpenFile file);

  const Table& table_;
  TableInfo info_;
  const Context& context_;
  std::mutex mutex_;
  std::map<Constants, Buffer> buffers_;
  int64_t buffered_bytes_ = 0;
  // Open, and not being written to. The longest idle comes first.
  std::list<OpenFile> idle_;
  std::vector<NewFile> finished_;
};

// Deletes data files that no commit references. A file that cannot be deleted is left as an orphan
// for a later vacuum.
void DiscardFiles(const std::vector<NewFile>& files, const Context& context);

}  // namespace lakesweep::ingest
