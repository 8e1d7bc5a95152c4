#pragma once

#include "base/error.h"
#include "base/parallel.h"
#include "base/reporter.h"
#include "base/time.h"
#include "lifecycle/settings.h"
#include "lifecycle/tasks/executor.h"
#include "storage/object_store.h"
#include "table/capabilities.h"

namespace lakesweep {

class DryRun;

// The time that a run may take. Its first batch starts in any case, or a table that takes longer to
// plan would never be served.
struct Window {
  bool has_ended() const { return has_served && std::chrono::steady_clock::now() >= end; }
  static Error Ended() {
    return PartlyDone("WINDOW_ENDED", "The time is up. The next run carries on.");
  }

  std::chrono::steady_clock::time_point end;
  bool has_served = false;
};

// The outside world, as the lifecycle sees it.
struct Context {
  ObjectStore& store;
  const Clock& clock;
  Executor& executor;
  Reporter& reporter;
  Settings settings;
  // For a table's clones.
  TableOpener open_table;
  // The rows for which any of these stored conditions is TRUE.
  std::function<Predicate(std::span<const std::string> conditions, const Schema&)> compile_holds;
  const StopFlag* stop = &kNeverStop;
  // If set, rewrites write nothing and are committed to this instead of the table.
  DryRun* dry_run = nullptr;
  Window* window = nullptr;

  // Call these only where the work may end.
  void RequireRunning() const {
    if (*stop) throw Retryable("INTERRUPTED", "Stopped on request. The next run finishes the job.");
  }
  void RequireTimeForBatch() const {
    if (window != nullptr && window->has_ended()) throw Window::Ended();
  }
  // A batch has changed something.
  void NoteBatch() const {
    if (window != nullptr) window->has_served = true;
  }
  void Progress(std::string_view activity, size_t done, size_t total) const {
    reporter.Progress(activity, done, total);
    if (done < total) RequireRunning();
  }
};

}  // namespace lakesweep
