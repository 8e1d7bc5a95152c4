#include "lifecycle/tasks/executor.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"

namespace lakesweep {

// Tasks on a remote store mostly wait. Those that hold a file's buffers must still be few.
int ThreadExecutor::ThreadsFor(const Task& task) const {
  const auto waiting = [&](const Location& location) {
    return std::max(threads_, store_.traits(location).concurrency);
  };
  if (const auto* rewrite = std::get_if<RewriteTask>(&task))
    return std::min(waiting(rewrite->inputs.at(0).scan.location), 4 * threads_);
  if (const auto* scan = std::get_if<InspectTask>(&task))
    return std::min(waiting(scan->file.location), 4 * threads_);
  if (const auto* list = std::get_if<ListTask>(&task)) return waiting(list->folder);
  const auto& requests = std::get<DeleteTask>(task).requests;
  return requests.empty() ? threads_ : waiting(requests.front().location);
}

void ThreadExecutor::Run(std::span<const Task> tasks, const Receiver& receive) {
  if (tasks.empty()) return;
  std::mutex receiving;
  ParallelFor(tasks.size(), ThreadsFor(tasks.front()), [&](size_t index) {
    const auto deliver = [&](TaskResult result) {
      const std::scoped_lock lock(receiving);
      receive(index, std::move(result));
    };
    const auto* list = std::get_if<ListTask>(&tasks[index]);
    if (list == nullptr) return deliver(RunTask(tasks[index], store_));
    constexpr size_t kEntriesPerResult = 2000;
    ListResult entries;
    List(*list, store_, [&](ObjectInfo entry) {
      entries.push_back(std::move(entry));
      if (entries.size() == kEntriesPerResult) deliver(std::exchange(entries, {}));
    });
    deliver(std::move(entries));
  });
}

}  // namespace lakesweep
