#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/properties.h"
#include "datafile/schema.h"
#include "storage/location.h"

// Changes to a table's definition.
namespace lakesweep {

// A column's name, then the names of struct fields below it.
using ColumnPath = std::vector<std::string>;

struct ChangeProperties {
  // Without the checks and respelling that a format adds.
  Properties AppliedTo(Properties properties) const {
    for (const std::string& key : unset) EraseProperty(properties, key);
    for (const auto& [key, value] : set) SetProperty(properties, key, value);
    return properties;
  }

  Properties set;
  std::vector<std::string> unset;
};

struct RenameColumn {
  ColumnPath path;
  std::string new_name;
};

struct DropColumns {
  std::vector<ColumnPath> paths;
};

struct AddColumns {
  Schema columns;
};

using Alteration = std::variant<ChangeProperties, RenameColumn, DropColumns, AddColumns>;

struct TableDefinition {
  Schema schema;
  std::vector<std::string> partition_columns;
  Properties properties;
  // `delta` or `iceberg`. If empty, the default for the table's location or catalog applies.
  std::string format;
  // The root of a table in a catalog. If unset, the catalog chooses.
  std::optional<Location> location;
};

}  // namespace lakesweep
