#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lifecycle/tasks/executor.h"

namespace lakesweep {

// Runs tasks in other processes, which answer each with AnswerTask.
class RemoteExecutor final : public Executor {
 public:
  // Gives an answer for each task, in order. It may run a task any number of times.
  using Send = std::function<std::vector<std::string>(const std::vector<std::string>& tasks)>;

  RemoteExecutor(ObjectStore& store, Send send) : store_(store), send_(std::move(send)) {}

  void Run(std::span<const Task> tasks, const Receiver& receive) override;

 private:
  ObjectStore& store_;
  Send send_;
};

// A failure is an answer too, so that its class reaches the sender beside the other tasks' results.
std::string AnswerTask(std::string_view task, ObjectStore& store);

}  // namespace lakesweep
