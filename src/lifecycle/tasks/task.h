#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lifecycle/tasks/inspect.h"
#include "lifecycle/tasks/rewrite.h"
#include "storage/object_store.h"
#include "table/files.h"
#include "table/ledger.h"

// The units of work. They need no table state and are harmless to repeat, so they can run
// anywhere that reaches the storage.
namespace lakesweep {

struct ListTask {
  Location folder;
  // Hidden folders are reported but not entered.
  HiddenNames hidden;
  // As in ListOptions.
  std::string name_prefix;
  bool with_versions = false;
};
using ListResult = std::vector<ObjectInfo>;

struct DeleteTask {
  std::vector<DeleteRequest> requests;
};
using DeleteResult = std::vector<DeleteOutcome>;

// Runs the task without holding its result.
void List(const ListTask& task, ObjectStore& store, const std::function<void(ObjectInfo)>& report);

using Task = std::variant<RewriteTask, ListTask, DeleteTask, InspectTask>;
// An Error answers a RewriteTask that failed for a cause which other files need not share.
using TaskResult = std::variant<RewriteGroup, ListResult, DeleteResult, InspectResult, Error>;

TaskResult RunTask(const Task& task, ObjectStore& store);

// For executors in other processes of the same build. The bytes are not a stored format.
std::string EncodeTask(const Task& task);
Task DecodeTask(std::string_view bytes);
std::string EncodeResult(const TaskResult& result);
TaskResult DecodeResult(std::string_view bytes);

}  // namespace lakesweep
