#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "datafile/data_file.h"
#include "datafile/thrift.h"

namespace lakesweep {

// Marks a change feed's rows. Writers may also leave it, all null, in data files.
inline constexpr std::string_view kChangeTypeColumn = "_change_type";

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

// The old file's physical schema without dropped fields and `left_out`, and with `added`.
// Parquet has no empty groups, so a struct that loses all its fields gets a placeholder.
OutputSchema PlanOutputSchema(const DataFile& file, const std::vector<AddedColumn>& added,
                              const std::vector<Field>& left_out);

// Whether the file stores a field, at any depth, that the table has dropped.
bool HasDroppedFields(const DataFile& file);

}  // namespace lakesweep
