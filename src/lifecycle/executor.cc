#include "lifecycle/executor.h"

#include <mutex>

#include "base/parallel.h"

namespace lakesweep {

void ThreadExecutor::Run(std::span<const Task> tasks, const Receiver& receive) {
  std::mutex receiving;
  ParallelFor(tasks.size(), threads_, [&](size_t index) {
    TaskResult result = RunTask(tasks[index], store_, sql_);
    const std::scoped_lock lock(receiving);
    receive(index, std::move(result));
  });
}

}  // namespace lakesweep
