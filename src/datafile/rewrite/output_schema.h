#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "datafile/data_file.h"
#include "datafile/parquet/thrift.h"
#include "datafile/rewrite/cleared_fields.h"
#include "datafile/rewrite/kept_fields.h"

namespace lakesweep {

// A top-level column that a rewrite adds, or replaces.
struct AddedColumn {
  enum class Fill : uint8_t {
    kConstant,        // `value`.
    kStoredOrValue,   // What the row stores, else `value`.
    kStoredOrCounted  // What the row stores, else `value` plus its old position.
  };
  Field field;
  std::optional<Value> value;
  Fill fill = Fill::kConstant;
  // Rows that get NULL instead, so that they take the version of the new commit.
  const PositionSet* updated = nullptr;
};

struct OutputLeaf {
  enum class Source : uint8_t { kStored, kPlaceholder, kAdded };
  Source source = Source::kStored;
  // A leaf of the old file, or an added column.
  int index = 0;
};

struct OutputSchema {
  // The new file's footer, as yet without rows.
  Thrift footer;
  std::vector<OutputLeaf> leaves;
  // Whether every old leaf keeps its number.
  bool keeps_leaves = true;
};

// The old file's physical schema with the `kept` fields, and with `added` in place of any stored
// columns that they replace. An added column whose name is taken gets a suffix: only a column that
// is found by its id can meet another of its name. Parquet has no empty groups, so one that
// must stay and loses all its fields gets a placeholder.
OutputSchema PlanOutputSchema(const DataFile& file, KeptFields kept,
                              const std::vector<AddedColumn>& added, const ClearedFields& cleared);

}  // namespace lakesweep
