#include "lifecycle/tasks/task.h"

#include "lifecycle/tasks/compact.h"

namespace lakesweep {
namespace {

// A predicate's failure is the statement's, and other files would meet a busy or full store too.
TaskResult Run(const RewriteTask& task, ObjectStore& store) try {
  return task.edit.kind == RowChange::Kind::kCompact ? Compact(task, store) : Rewrite(task, store);
} catch (const expr::EvaluationError&) {
  throw;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kRetryable || error.kind() == ErrorKind::kNoSpace) throw;
  return error;
}

TaskResult Run(const InspectTask& task, ObjectStore& store) { return Inspect(task, store); }

TaskResult Run(const ListTask& task, ObjectStore& store) {
  ListResult entries;
  List(task, store, [&](ObjectInfo entry) { entries.push_back(std::move(entry)); });
  return entries;
}

TaskResult Run(const DeleteTask& task, ObjectStore& store) { return store.Delete(task.requests); }

}  // namespace

void List(const ListTask& task, ObjectStore& store, const std::function<void(ObjectInfo)>& report) {
  store.List(task.folder,
             {.enter = [&](std::string_view name) { return !task.hidden.Hides(name); },
              .name_prefix = task.name_prefix,
              .with_versions = task.with_versions},
             report);
}

TaskResult RunTask(const Task& task, ObjectStore& store) {
  return std::visit([&](const auto& which) { return Run(which, store); }, task);
}

}  // namespace lakesweep
