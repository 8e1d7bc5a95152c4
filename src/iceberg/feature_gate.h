#pragma once

#include "iceberg/metadata/state.h"
#include "table/table.h"

// What lakesweep refuses to do to an Iceberg table. Each throws, naming the obstacle.
namespace lakesweep::iceberg {

Error Unsupported(std::string_view what);
// The checks that need only the table metadata.
void RequireSupported(const Metadata& table, Access access);
// Asks the catalog and the storage whether the table is ours to change.
void RequireOwnership(const State& state, const Location& root, Access access);

}  // namespace lakesweep::iceberg
