#include "lifecycle/deleter.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"

namespace lakesweep {
namespace {

constexpr size_t kKeysPerTask = 1000;

}  // namespace

std::vector<DeleteOutcome> Deleter::Delete(std::span<const ObjectInfo> objects) {
  std::vector<Task> tasks;
  for (const auto batch : std::views::chunk(objects, kKeysPerTask)) {
    DeleteTask task;
    for (const ObjectInfo& object : batch) {
      Location location = root_.Child(object.key);
      if (location.RelativeTo(root_) != object.key || object.kind == ObjectKind::kSpecial) {
        throw Failed("INTERNAL_ERROR", "Refusing to delete {}, which is not the table's.",
                     location);
      }
      task.requests.push_back(
          {std::move(location), object.kind != ObjectKind::kFile, object.tag, object.versions});
    }
    tasks.emplace_back(std::move(task));
  }
  std::vector<DeleteOutcome> outcomes(objects.size());
  context_.executor.Run(tasks, [&](size_t task, const TaskResult& result) {
    std::ranges::copy(std::get<DeleteResult>(result),
                      std::span(outcomes).subspan(task * kKeysPerTask).begin());
    const auto batch = objects.subspan(task * kKeysPerTask);
    for (const auto& [object, outcome] : std::views::zip(batch, std::get<DeleteResult>(result))) {
      const bool unasked = outcome.status == DeleteOutcome::Status::kChanged && object.tag.empty();
      if ((outcome.status == DeleteOutcome::Status::kFailed || unasked) && failures_++ == 0) {
        first_failure_ = outcome.cause;
      }
      if (report_ != nullptr && outcome.status == DeleteOutcome::Status::kDeleted &&
          object.kind == ObjectKind::kFile) {
        ++report_->files_removed;
        report_->bytes_removed += object.size;
      }
    }
  });
  return outcomes;
}

void Deleter::PruneFolders(std::span<const ObjectInfo> objects) {
  // There a folder goes with its last object. A marker that outlives it is left to the next
  // listing.
  if (context_.store.traits(root_).is_remote) return;
  const auto parents_of = [](std::span<const ObjectInfo> children) {
    std::set<std::string> keys;
    for (const ObjectInfo& child : children) {
      if (child.key.contains('/')) keys.insert(child.key.substr(0, child.key.rfind('/')));
    }
    std::vector<ObjectInfo> folders;
    folders.reserve(keys.size());
    for (const std::string& key : keys) folders.push_back({key, ObjectKind::kFolder});
    return folders;
  };
  // Most of these are not empty, and one that cannot be removed is found by the next listing.
  const int64_t failures = failures_;
  for (auto folders = parents_of(objects); !folders.empty(); folders = parents_of(folders)) {
    Delete(folders);
  }
  failures_ = failures;
}

void Deleter::RequireSuccess() const {
  if (failures_ == 0) return;
  throw PartlyDone("DELETE_FAILED", "{} could not be deleted. The first: {}",
                   Count(failures_, "object"), first_failure_);
}

}  // namespace lakesweep
