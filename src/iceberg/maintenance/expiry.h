#pragma once

#include "iceberg/maintenance/reachable_files.h"
#include "table/ledger.h"

// A vacuum's side of the table: what may go, and the commit that lets it.
namespace lakesweep::iceberg {

// As things will stand after CommitExpiry with the same cutoff.
FileLedger ReadLedger(const State& state, ReachableFiles& reach, Instant cutoff, LedgerScope scope);

// Removes the snapshots that are past `cutoff`. It first notes their files in the journal. This
// commit is also the vacuum's record, and orders it against a restore.
void CommitExpiry(State& state, ReachableFiles& reach, Instant cutoff);
// Once the planned files are gone. A commit since the plan may have let others go, which stay
// noted.
void ForgetExpiry(const State& state, const std::set<Location>& deleted);

// All that the newest metadata needs: by path below the root, and else in full.
std::vector<std::string> ReadNeededFiles(const State& state, ReachableFiles& reach);

HiddenNames HiddenNamesOf(const Metadata& table);

}  // namespace lakesweep::iceberg
