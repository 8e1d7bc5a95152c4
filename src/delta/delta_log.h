#pragma once

#include "base/time.h"
#include "delta/snapshot.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

// An open table: its newest known state, and the outside world.
struct DeltaLog {
  ObjectStore& store;
  const Clock& clock;
  Snapshot snapshot;

  const Location& root() const { return snapshot.root(); }
  const TableConfig& config() const { return snapshot.config(); }
};

}  // namespace lakesweep::delta
