#pragma once

#include "base/time.h"
#include "delta/log/managed_log.h"
#include "delta/log/snapshot.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

// An open Delta table: its newest known snapshot, with the store and clock to use.
struct DeltaLog {
  ObjectStore& store;
  const Clock& clock;
  Snapshot snapshot;
  // Set if a catalog manages the table. It is then `store` as well.
  std::shared_ptr<ManagedLog> managed;
  // RequireSafeWriters has looked at the commits up to this version.
  mutable int64_t writers_checked_to = -1;

  const Location& root() const { return snapshot.root(); }
  const TableConfig& config() const { return snapshot.config(); }
};

}  // namespace lakesweep::delta
