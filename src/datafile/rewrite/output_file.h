#pragma once

#include <memory>
#include <vector>

#include <parquet/type_fwd.h>

#include "datafile/parquet/chunk.h"
#include "storage/arrow_io.h"

namespace lakesweep {

// A new Parquet file. Its pages go straight to `sink()`, and this adds the indexes and the footer.
class OutputFile {
 public:
  // `footer` has the schema, and no rows.
  OutputFile(Thrift footer, std::unique_ptr<ObjectWriter> output);

  const std::shared_ptr<ObjectSink>& sink() const { return sink_; }
  int leaf_count() const;
  const parquet::ColumnDescriptor& column(int leaf) const;

  // Ends a row group, whose chunks are all that was written since the last one. `sorting` may be
  // null.
  void EndGroup(std::vector<WrittenChunk> chunks, int64_t rows, const Thrift* sorting);
  // Unless the footer has its key already.
  void AddKeyValue(const Thrift& pair);
  void Finish();

 private:
  struct Group {
    // Packed.
    Thrift metadata;
    // By leaf.
    std::vector<std::string> column_indexes;
    std::vector<std::string> offset_indexes;
  };

  void WritePageIndexes();

  Thrift footer_;
  std::shared_ptr<parquet::FileMetaData> descriptors_;
  std::shared_ptr<ObjectSink> sink_;
  std::vector<Group> groups_;
  int64_t group_start_ = 0;
  int64_t rows_ = 0;
};

}  // namespace lakesweep
