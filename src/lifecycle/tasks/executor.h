#pragma once

#include <functional>
#include <span>

#include "lifecycle/tasks/task.h"

namespace lakesweep {

class Executor {
 public:
  using Receiver = std::function<void(size_t task, TaskResult result)>;

  virtual ~Executor() = default;
  // Results arrive in any order, one at a time, and a listing's may come in several pieces. If a
  // task throws, so does this, once no other is running; the results of those that finished have
  // arrived by then.
  virtual void Run(std::span<const Task> tasks, const Receiver& receive) = 0;
};

class ThreadExecutor final : public Executor {
 public:
  ThreadExecutor(ObjectStore& store, int threads) : store_(store), threads_(threads) {}

  void Run(std::span<const Task> tasks, const Receiver& receive) override;

 private:
  int ThreadsFor(const Task& task) const;
  ObjectStore& store_;
  int threads_;
};

}  // namespace lakesweep
