#pragma once

#include <set>
#include <span>

#include "home/home.h"
#include "ingest/checkpoint.h"
#include "ingest/source_listing.h"
#include "lifecycle/verify/receipt.h"

// A source path such as `email=…/a.csv` holds row values, and a checkpoint holds every path that it
// has loaded. Once the file is gone, a hash serves as well to keep it from being loaded twice.
namespace lakesweep::ingest {

// The checkpoint of a streaming table, and those of `streams` that load the table.
std::set<Location> FindCheckpoints(const Table& table, std::span<const StreamEntry> streams,
                                   const Context& context);

// Replaces paths that hold row values by hashes, for files that have left the source and were last
// loaded or cleaned longer ago than the table's file retention.
void ForgetGonePaths(Checkpoint& checkpoint, Table& table, const SourceListing& source,
                     const Context& context);
void ForgetGonePaths(const Location& checkpoint, Table& table, const Context& context);

// Reports the checkpointed paths that hold row values: those of files that are gone or, if `sought`
// is set, all that may match it. With `subjects`, only those that have their values.
std::vector<Finding> CheckSourcePaths(const std::set<Location>& checkpoints, const Table& table,
                                      const Predicate* sought, const Subjects* subjects,
                                      const Context& context);

}  // namespace lakesweep::ingest
