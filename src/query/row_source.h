#pragma once

#include <functional>
#include <memory>

#include <arrow/type_fwd.h>

#include "datafile/data_file.h"

namespace lakesweep {

// Rows that a query reads as it needs them, any number of times.
struct RowSource {
  static RowSource Of(const std::shared_ptr<arrow::Table>& rows);

  std::shared_ptr<arrow::Schema> schema;
  size_t parts = 1;
  std::function<Batches(size_t part)> read;
  // Otherwise the parts are read in order, one at a time.
  bool is_thread_safe = false;
};

}  // namespace lakesweep
