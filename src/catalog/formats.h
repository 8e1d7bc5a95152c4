#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "table/table.h"

namespace lakesweep {

namespace iceberg {
class TableOperations;
}

// Where a table is, or is to be.
struct TablePlace {
  ObjectStore& store;
  const Clock& clock;
  // A folder, or else an address in an Iceberg catalog.
  Location location;
  bool is_in_catalog = false;
  std::function<std::unique_ptr<iceberg::TableOperations>()> operations;
};

// What must be known of a table format while there is no Table to ask.
struct TableFormat {
  // In lower case, as in `USING delta`.
  std::string name;
  // Whether its tables have the Streaming capability.
  bool takes_streams = false;
  bool fits_iceberg_catalogs = false;
  // Null if there is no table of this format.
  std::unique_ptr<Table> (*open)(const TablePlace&) = nullptr;
  std::unique_ptr<Table> (*create)(const TablePlace&, const TableDefinition&) = nullptr;
};

// In the order in which they are tried. The first that fits a place is the default there.
std::span<const TableFormat> AllFormats();
// In any letter case. Null if there is none of that name.
const TableFormat* FindFormat(std::string_view name);

}  // namespace lakesweep
