#include "lifecycle/tasks/remote_executor.h"

#include <optional>
#include <ranges>

#include "base/error.h"
#include "base/json.h"

namespace lakesweep {
namespace {

constexpr char kResultMark = 'R';
constexpr char kErrorMark = 'E';

TaskResult DecodeAnswer(std::string_view answer) {
  if (answer.starts_with(kResultMark)) return DecodeResult(answer.substr(1));
  const Json error = ParseJson(answer.substr(1), "an executor's answer");
  throw Error(error.at(0).get<ErrorKind>(), error.at(1).get<std::string>(),
              error.at(2).get<std::string>());
}

// To a machine that does not share our disk, a folder seems empty and a file deleted already.
void RequireSameDisk(const Task& task, const TaskResult& result, ObjectStore& store) {
  const auto fail = [](const Location& unseen) {
    throw Failed("EXECUTOR_FAILED",
                 "An executor cannot see {}. A table on a file system must be mounted at the same "
                 "path on every machine.",
                 unseen);
  };
  const auto is_local = [&](const Location& place) { return !store.traits(place).is_remote; };
  if (const auto* list = std::get_if<ListTask>(&task)) {
    if (std::get<ListResult>(result).empty() && is_local(list->folder) &&
        !store.ListFolder(list->folder).empty())
      fail(list->folder.Parent());
  }
  if (const auto* deletes = std::get_if<DeleteTask>(&task)) {
    for (const auto& [request, outcome] :
         std::views::zip(deletes->requests, std::get<DeleteResult>(result))) {
      if (outcome.status == DeleteOutcome::Status::kMissing && !request.is_folder &&
          is_local(request.location) && store.Stat(request.location))
        fail(request.location);
    }
  }
}

}  // namespace

void RemoteExecutor::Run(std::span<const Task> tasks, const Receiver& receive) {
  if (tasks.empty()) return;
  std::vector<std::string> encoded(tasks.size());
  std::ranges::transform(tasks, encoded.begin(), EncodeTask);
  const std::vector<std::string> answers = send_(encoded);
  if (answers.size() != tasks.size())
    throw Failed("EXECUTOR_FAILED", "The executor answered {} of {} tasks.", answers.size(),
                 tasks.size());
  // Every result is passed on first, so that the caller knows of each file that was written.
  std::optional<Error> failure;
  for (size_t i = 0; i < answers.size(); ++i) {
    try {
      TaskResult result = DecodeAnswer(answers[i]);
      RequireSameDisk(tasks[i], result, store_);
      receive(i, std::move(result));
    } catch (const Error& error) {
      failure = failure.value_or(error);
    }
  }
  if (failure) throw Error(*failure);
}

std::string AnswerTask(std::string_view task, ObjectStore& store) try {
  return kResultMark + EncodeResult(RunTask(DecodeTask(task), store));
} catch (const std::exception& exception) {
  const Error error = AsError(exception);
  return kErrorMark + DumpJson({error.kind(), error.error_class(), error.what()});
}

}  // namespace lakesweep
