#pragma once

#include "iceberg/metadata/state.h"
#include "table/table.h"

// The commits that make a table or change its definition.
namespace lakesweep::iceberg {

// Whole metadata for a new table, whose location may be null.
Json DraftTable(const TableDefinition& definition, Instant now);

void CommitAlteration(State& state, const Alteration& alteration);

// Makes an older snapshot current again. The caller has checked it against the holds and rows of
// the state's metadata, so it fails if that check no longer stands.
RestoreMetrics CommitRestore(State& state, int64_t snapshot, const Properties& overrides);

}  // namespace lakesweep::iceberg
