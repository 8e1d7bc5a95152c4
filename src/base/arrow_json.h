#pragma once

#include <cstdint>
#include <memory>

#include <arrow/table_builder.h>

#include "base/json.h"

namespace lakesweep {

// Builds Arrow rows from JSON, for results and other small or irregular data. A row is an object
// keyed by column name; structs and maps are objects too. Dates and times are given as their
// stored integers, and decimals as text. What is missing becomes null.
class RowBuilder {
 public:
  explicit RowBuilder(const arrow::FieldVector& columns);

  void Append(const Json& row);
  // Returns the rows so far and starts afresh.
  std::shared_ptr<arrow::Table> Finish();

 private:
  std::unique_ptr<arrow::RecordBatchBuilder> builder_;
};

std::shared_ptr<arrow::DataType> Timestamp();
std::shared_ptr<arrow::DataType> TextMap();

// One row of named numbers.
std::shared_ptr<arrow::Table> CountsRow(const std::vector<std::pair<std::string, int64_t>>& counts);

// One cell for people and scripts: dates and times in ISO 8601, binary in Base64, and decimals
// as text unless they are small whole numbers.
Json CellToJson(const arrow::Array& array, int64_t row);
// An array with an object for each row.
Json RowsToJson(const arrow::Table& table);

}  // namespace lakesweep
