#pragma once

#include "iceberg/maintenance/reachable_files.h"
#include "table/ledger.h"

// Iceberg's part of a vacuum: finding the files that may be deleted, and expiring snapshots.
namespace lakesweep::iceberg {

// Returns the ledger as it will be after CommitExpiry with the same cutoff.
FileLedger ReadLedger(const State& state, ReachableFiles& reach, Instant cutoff, LedgerScope scope);

// Expires the snapshots that are past `cutoff`, after recording their files in the journal. This
// commit also records the vacuum, and serializes it with any concurrent restore.
void CommitExpiry(State& state, ReachableFiles& reach, Instant cutoff);
// Removes the `deleted` files from the journal. Other entries stay: a commit since planning may
// have expired more files.
void ForgetExpiry(const State& state, const std::set<Location>& deleted);

// Returns every file that the newest metadata needs, by relative path if it is below the root and
// by full path otherwise.
std::vector<std::string> ReadNeededFiles(const State& state, ReachableFiles& reach);

HiddenNames HiddenNamesOf(const Metadata& table);

}  // namespace lakesweep::iceberg
