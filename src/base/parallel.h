#pragma once

#include <cstddef>
#include <functional>

namespace lakesweep {

// The cores this process may run on.
int AvailableCores();

// Calls `body(0)` to `body(count - 1)` on up to `threads` threads. After a call throws, no
// further one starts, and the first exception is rethrown once the running ones have ended.
void ParallelFor(size_t count, int threads, const std::function<void(size_t)>& body);

}  // namespace lakesweep
