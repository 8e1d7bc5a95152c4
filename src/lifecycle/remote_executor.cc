#include "lifecycle/remote_executor.h"

#include <optional>

#include "base/error.h"
#include "base/json.h"

namespace lakesweep {
namespace {

constexpr char kResultMark = 'R';
constexpr char kErrorMark = 'E';

}  // namespace

void RemoteExecutor::Run(std::span<const Task> tasks, const Receiver& receive) {
  if (tasks.empty()) return;
  std::vector<std::string> encoded(tasks.size());
  std::ranges::transform(tasks, encoded.begin(), EncodeTask);
  const std::vector<std::string> answers = send_(encoded);
  if (answers.size() != tasks.size())
    throw Failed("EXECUTOR_FAILED", "The executor answered {} of {} tasks.", answers.size(),
                 tasks.size());
  std::optional<Error> failure;
  for (size_t i = 0; i < answers.size(); ++i) {
    const std::string_view content = std::string_view(answers[i]).substr(1);
    if (answers[i].front() == kResultMark) {
      receive(i, DecodeResult(content));
    } else if (!failure) {
      const Json error = ParseJson(content, "an executor's answer");
      failure.emplace(error.at(0).get<ErrorKind>(), error.at(1).get<std::string>(),
                      error.at(2).get<std::string>());
    }
  }
  if (failure) throw Error(*failure);
}

std::string AnswerTask(std::string_view task, ObjectStore& store, SqlEvaluator& sql) try {
  return kResultMark + EncodeResult(RunTask(DecodeTask(task), store, &sql));
} catch (const std::exception& exception) {
  const Error error = AsError(exception);
  return kErrorMark + DumpJson({error.kind(), error.error_class(), error.what()});
}

}  // namespace lakesweep
