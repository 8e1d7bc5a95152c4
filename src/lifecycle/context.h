#pragma once

#include "base/reporter.h"
#include "base/time.h"
#include "lifecycle/executor.h"
#include "lifecycle/settings.h"
#include "storage/object_store.h"
#include "table/table.h"

namespace lakesweep {

// The outside world, as the lifecycle sees it.
struct Context {
  ObjectStore& store;
  const Clock& clock;
  Executor& executor;
  Reporter& reporter;
  Settings settings;
  // For a table's clones.
  TableOpener open_table;
};

}  // namespace lakesweep
