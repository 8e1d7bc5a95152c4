#include "lifecycle/vacuum/deleter.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"

namespace lakesweep {
namespace {

constexpr size_t kKeysPerTask = 1000;

struct Deletion {
  std::vector<DeleteOutcome> outcomes;
  DeleteFailures failures;
};

// `allows` is the caller's own rule for what it may delete.
template <typename Object>
Deletion DeleteBelow(const Context& context, const Location& folder,
                     std::span<const Object> objects, StepReport& report,
                     const std::function<bool(const ObjectInfo&)>& allows = nullptr) {
  std::vector<Task> tasks;
  for (const auto batch : std::views::chunk(objects, kKeysPerTask)) {
    DeleteTask task;
    for (const ObjectInfo& object : batch) {
      Location location = folder.Child(object.key);
      if (location.RelativeTo(folder) != object.key || object.kind == ObjectKind::kSpecial ||
          (allows && !allows(object)) || context.dry_run != nullptr)
        throw Failed("INTERNAL_ERROR", "Refusing to delete {}, which may not go.", location);
      task.requests.push_back(
          {std::move(location), object.kind != ObjectKind::kFile, object.tag, object.versions});
    }
    tasks.emplace_back(std::move(task));
  }

  Deletion deletion{std::vector<DeleteOutcome>(objects.size())};
  context.executor.Run(tasks, [&](size_t task, const TaskResult& result) {
    std::ranges::copy(std::get<DeleteResult>(result),
                      std::span(deletion.outcomes).subspan(task * kKeysPerTask).begin());
    const auto batch = objects.subspan(task * kKeysPerTask);
    for (const auto& [object, outcome] : std::views::zip(batch, std::get<DeleteResult>(result))) {
      const bool unasked = outcome.status == DeleteOutcome::Status::kChanged && object.tag.empty();
      if (outcome.status == DeleteOutcome::Status::kFailed || unasked)
        deletion.failures.Add({1, outcome.cause});
      if (outcome.status == DeleteOutcome::Status::kDeleted && object.kind == ObjectKind::kFile) {
        ++report.files_removed;
        report.bytes_removed += object.size;
      }
    }
  });
  return deletion;
}

std::vector<ObjectInfo> ParentsOf(const auto& children) {
  std::set<std::string> keys;
  for (const ObjectInfo& child : children) {
    if (child.key.contains('/')) keys.insert(child.key.substr(0, child.key.rfind('/')));
  }
  std::vector<ObjectInfo> folders;
  folders.reserve(keys.size());
  for (const std::string& key : keys) folders.push_back({key, ObjectKind::kFolder});
  return folders;
}

}  // namespace

void DeleteFailures::Add(const DeleteFailures& more) {
  if (count == 0) first_cause = more.first_cause;
  count += more.count;
}

void DeleteFailures::RequireNone() const {
  if (count == 0) return;
  throw PartlyDone("DELETE_FAILED", "{} could not be deleted. The first: {}",
                   Count(count, "object"), first_cause);
}

void DeleteFailures::Warn(Reporter& reporter, std::string_view what) const {
  if (count == 0) return;
  reporter.Warn(
      Format("{} could not be deleted. The first: {}", what, WithoutPartitionValues(first_cause)));
}

DeleteFailures DeleteGarbage(const Context& context, const Location& folder,
                             std::span<const Garbage> garbage, StepReport& report) {
  return DeleteBelow(context, folder, garbage, report).failures;
}

void PruneFolders(const Context& context, const Location& root, std::span<const Garbage> garbage) {
  // On a remote store a folder disappears with its last object. A folder marker that remains is
  // left for the next listing.
  if (context.store.traits(root).is_remote) return;
  DeleteFailures failures;
  for (auto folders = ParentsOf(garbage); !folders.empty(); folders = ParentsOf(folders))
    failures.Add(DeleteOwnFiles(context, root, folders));
  failures.Warn(context.reporter, "Folders that may be empty");
}

void DeleteExpiredLog(const Context& context, const Table& table, const DeleteStages& stages,
                      StepReport& report) {
  const Location& root = table.info().root;
  const auto is_in_log = [&](const ObjectInfo& file) {
    return file.key.starts_with(Format("{}/", table.Find<TransactionLog>()->log_folder()));
  };
  // One at a time where that is cheap, so that a failure leaves no gap in the old history.
  const ptrdiff_t at_once = context.store.traits(root).is_remote ? kKeysPerTask : 1;
  for (const auto& stage : stages) {
    for (const auto files : std::views::chunk(stage, at_once))
      DeleteBelow<ObjectInfo>(context, root, files, report, is_in_log).failures.RequireNone();
  }
}

void DiscardOutput(const Context& context, std::span<const WrittenFile> files) {
  // A table may keep its data outside its root.
  std::map<Location, std::vector<ObjectInfo>> by_folder;
  for (const WrittenFile& file : files)
    by_folder[file.location.Parent()].push_back({std::string(file.location.name())});
  DeleteFailures failures;
  for (const auto& [folder, names] : by_folder)
    failures.Add(DeleteOwnFiles(context, folder, names));
  failures.Warn(context.reporter, "New files that were not committed");
}

DeleteFailures DeleteOwnFiles(const Context& context, const Location& folder,
                              std::span<const ObjectInfo> files) {
  StepReport uncounted;
  return DeleteBelow(context, folder, files, uncounted).failures;
}

std::vector<DeleteOutcome> DeleteSourceFiles(const Context& context, const Location& source,
                                             std::span<const ObjectInfo> files) {
  StepReport uncounted;
  return DeleteBelow(context, source, files, uncounted,
                     [](const ObjectInfo& file) { return !file.tag.empty(); })
      .outcomes;
}

}  // namespace lakesweep
