#pragma once

#include "iceberg/metadata/state.h"
#include "table/capabilities.h"
#include "table/table.h"

// The commits that make a table or change its definition.
namespace lakesweep::iceberg {

// Returns complete table metadata for a new table. Its location may be null.
Json DraftTable(const TableDefinition& definition, Instant now);

void CommitAlteration(State& state, const Alteration& alteration);

// Makes an older snapshot current again. The caller has checked the restore against the legal holds
// and rows in `state`'s metadata, so this fails if a concurrent commit invalidates that check.
RestoreMetrics CommitRestore(State& state, int64_t snapshot, const Properties& overrides);

// Checks the change.
Properties PropertiesAfter(const Metadata& table, const ChangeProperties& change);

bool CommitDropRef(State& state, const std::string& name, RefKind kind);

}  // namespace lakesweep::iceberg
