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

// The location of an existing or new table, with what is needed to open or create it.
struct TablePlace {
  ObjectStore& store;
  const Clock& clock;
  // A folder, or else an address in an Iceberg catalog.
  Location location;
  bool is_in_catalog = false;
  std::function<std::unique_ptr<iceberg::TableOperations>()> operations;
};

// Describes a table format, for use before a Table is open.
struct TableFormat {
  // In lower case, as in `USING delta`.
  std::string name;
  // Whether its tables have the Streaming capability.
  bool takes_streams = false;
  bool fits_iceberg_catalogs = false;
  // The property that says how long removed files stay.
  std::string_view retention_property;
  // How the names of its own properties start, up to the first dot. Separated by spaces.
  std::string_view property_groups;
  // Null if there is no table of this format.
  std::unique_ptr<Table> (*open)(const TablePlace&) = nullptr;
  std::unique_ptr<Table> (*create)(const TablePlace&, const TableDefinition&) = nullptr;
};

// The formats in the order in which they are tried. The default for a new table is the first one
// that supports its TablePlace.
std::span<const TableFormat> AllFormats();
// In any letter case. Null if there is none of that name.
const TableFormat* FindFormat(std::string_view name);

}  // namespace lakesweep
