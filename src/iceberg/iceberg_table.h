#pragma once

#include <memory>

#include "iceberg/commit/table_operations.h"
#include "table/table.h"

// Apache Iceberg's implementation of Table. The store and clock must outlive the table.
namespace lakesweep::iceberg {

// Returns null if there is no such table. `address` becomes TableInfo::address.
std::unique_ptr<Table> OpenTable(ObjectStore& store, const Clock& clock,
                                 std::shared_ptr<TableOperations> operations,
                                 const Location& address);

std::unique_ptr<Table> CreateTable(ObjectStore& store, const Clock& clock,
                                   std::shared_ptr<TableOperations> operations,
                                   const Location& address, const TableDefinition& definition);

}  // namespace lakesweep::iceberg
