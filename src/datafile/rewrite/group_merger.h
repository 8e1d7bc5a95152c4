#pragma once

#include <memory>
#include <vector>

#include "datafile/parquet/parquet_file.h"
#include "datafile/rewrite/output_file.h"

namespace lakesweep {

// Collects small row groups of one physical schema, and writes them as one. They are held as levels
// and physical values, so no value changes type.
class GroupMerger {
 public:
  class Column;

  GroupMerger();
  ~GroupMerger();

  void Add(const ParquetFile& file, int group);
  bool is_full() const;
  // Does nothing if there are no rows.
  void WriteTo(OutputFile& output);

 private:
  std::vector<std::unique_ptr<Column>> columns_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace lakesweep
