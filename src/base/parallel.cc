#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <exception>
#include <thread>
#include <vector>

namespace lakesweep {

namespace {

thread_local Duration lent_cpu_time(0);

}  // namespace

void Pause(Duration pause, const StopFlag& stop) {
  const auto end = std::chrono::steady_clock::now() + pause;
  while (!stop && std::chrono::steady_clock::now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

Duration CpuTimeUsed() {
  timespec own{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
  return std::chrono::seconds(own.tv_sec) + Duration(own.tv_nsec / 1000) + lent_cpu_time;
}

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void ParallelFor(size_t count, int threads, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&] {
    for (size_t i = next++; i < count && !failed; i = next++) {
      try {
        body(i);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
  };
  std::atomic<int64_t> lent_micros = 0;
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < std::min<size_t>(count, threads); ++i) {
      others.emplace_back([&] {
        work();
        lent_micros += CpuTimeUsed().count();
      });
    }
    work();
  }
  lent_cpu_time += Duration(lent_micros);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lakesweep
