#pragma once

#include "base/error.h"
#include "base/parallel.h"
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
  // For its holds: a WHERE clause as a predicate that the executor can evaluate.
  std::function<Predicate(const std::string& where, const Schema&)> compile;
  const StopFlag* stop = &kNeverStop;

  // Call these only where the work may end.
  void RequireRunning() const {
    if (*stop) throw Retryable("INTERRUPTED", "Stopped on request. The next run finishes the job.");
  }
  void Progress(std::string_view activity, size_t done, size_t total) const {
    reporter.Progress(activity, done, total);
    if (done < total) RequireRunning();
  }
};

}  // namespace lakesweep
