#pragma once

#include <span>
#include <vector>

#include "datafile/data_file.h"
#include "datafile/parquet/chunk_pages.h"

namespace lakesweep {

// A field that a rewrite sets to NULL in some rows.
struct ClearedField {
  // The names of a column, and of the struct fields below it.
  std::vector<std::string> path;
  PositionSet rows;
};

// Where cleared fields are stored in one file, which must outlive this.
class ClearedFields {
 public:
  // Each field may come only once. One that the file lacks is NULL already.
  ClearedFields(const DataFile& file, std::span<const ClearedField> fields);

  bool empty() const { return fields_.empty(); }
  // The rows in which any field is cleared.
  const PositionSet& rows() const { return rows_; }
  // Those in which this leaf is.
  PositionSet RowsOf(int leaf) const;
  // Empty if the chunk stays as it is.
  std::vector<ChunkClearing> ForChunk(int group, int leaf) const;
  // Whether the node is stored as required, and must be optional in the new file.
  bool BecomesOptional(const parquet::schema::Node& node) const;

 private:
  struct Stored {
    std::vector<int> leaves;
    const parquet::schema::Node* node = nullptr;
    size_t depth = 0;
    int16_t null_level = 0;
    const PositionSet* rows = nullptr;
    PositionSet other_rows;
  };

  const DataFile& file_;
  // The deepest first.
  std::vector<Stored> fields_;
  PositionSet rows_;
};

}  // namespace lakesweep
