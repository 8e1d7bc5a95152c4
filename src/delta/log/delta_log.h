#pragma once

#include "base/time.h"
#include "delta/log/snapshot.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

// An open table: its newest known state, and the outside world.
struct DeltaLog {
  ObjectStore& store;
  const Clock& clock;
  Snapshot snapshot;
  // RequireSafeWriters has looked at the commits up to this version.
  mutable int64_t writers_checked_to = -1;

  const Location& root() const { return snapshot.root(); }
  const TableConfig& config() const { return snapshot.config(); }
};

}  // namespace lakesweep::delta
