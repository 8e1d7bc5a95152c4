#pragma once

#include <memory>
#include <span>
#include <string>

#include "delta/delta_table.h"
#include "table/table.h"

namespace lakesweep {

namespace iceberg {
class TableOperations;
}

// The ways in which a table may be opened or created. A folder has both, and a name in a catalog
// one at most.
struct TableAccess {
  std::optional<delta::Place> delta;
  std::shared_ptr<iceberg::TableOperations> iceberg;
};

struct TablePlace {
  ObjectStore& store;
  const Clock& clock;
  // A folder, or else an address in a catalog.
  Location location;
  TableAccess access;
};

// Describes a table format, for use before a Table is open.
struct TableFormat {
  // In lower case, as in `USING delta`.
  std::string name;
  // Whether its tables have the Streaming capability.
  bool takes_streams = false;
  // The property that says how long removed files stay.
  std::string_view retention_property;
  // How the names of its own properties start, up to the first dot. Separated by spaces.
  std::string_view property_groups;
  bool (*fits)(const TableAccess&) = nullptr;
  // Null if there is no table of this format.
  std::unique_ptr<Table> (*open)(const TablePlace&) = nullptr;
  std::unique_ptr<Table> (*create)(const TablePlace&, const TableDefinition&) = nullptr;
};

// The formats in the order in which they are tried. The default for a new table is the first one
// that fits its TableAccess.
std::span<const TableFormat> AllFormats();
// In any letter case. Null if there is none of that name.
const TableFormat* FindFormat(std::string_view name);

}  // namespace lakesweep
