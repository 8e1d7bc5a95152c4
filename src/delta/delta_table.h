#pragma once

#include <memory>

#include "base/time.h"
#include "storage/object_store.h"
#include "table/table.h"

// Delta Lake's implementation of Table. The store and clock must outlive the table.
namespace lakesweep::delta {

// Null if there is no Delta table at `root`.
std::unique_ptr<Table> OpenTable(ObjectStore& store, const Clock& clock, const Location& root);

std::unique_ptr<Table> CreateTable(ObjectStore& store, const Clock& clock, const Location& root,
                                   const TableDefinition& definition);

}  // namespace lakesweep::delta
