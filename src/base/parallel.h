#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "base/time.h"

namespace lakesweep {

// Set from anywhere, a signal handler included, to ask long work to end.
using StopFlag = std::atomic<bool>;
inline const StopFlag kNeverStop = false;

// Sleeps, but not for long after `stop` is set.
void Pause(Duration pause, const StopFlag& stop);

// The CPU time of this thread, plus that of the ParallelFor workers that ran on its behalf.
Duration CpuTimeUsed();

// The cores this process may run on.
int AvailableCores();

// Calls `body(0)` to `body(count - 1)` on up to `threads` threads. After a call throws, no
// further one starts, and the first exception is rethrown once the running ones have ended.
void ParallelFor(size_t count, int threads, const std::function<void(size_t)>& body);

}  // namespace lakesweep
