#pragma once

#include "delta/delta_table.h"
#include "delta/log/delta_log.h"
#include "table/alteration.h"

// The commits that define a table. See Table for the contracts.
namespace lakesweep::delta {

// `log` is at the state before version 0.
void CommitCreate(DeltaLog& log, const TableDefinition& table, const Creation& creation);
void CommitAlteration(DeltaLog& log, const Alteration& alteration);

// Throws if another writer has created a table where `log` was to start one.
void RequireNoTable(const DeltaLog& log);

// See Table.
Properties PreviewProperties(const DeltaLog& log, const ChangeProperties& change);
void RequireClearable(const TableConfig& config, const ColumnPath& path);

}  // namespace lakesweep::delta
