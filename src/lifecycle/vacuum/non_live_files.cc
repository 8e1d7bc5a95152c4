#include "lifecycle/vacuum/non_live_files.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "storage/markers.h"

namespace lakesweep {
namespace {

bool IsNumber(std::string_view name) { return !name.empty() && std::ranges::all_of(name, IsDigit); }

// A Spark stream's record of its progress, or Auto Loader's of its schema. Its `state` holds rows.
bool IsSparkProgress(const Location& file) {
  const std::string_view name = file.name();
  const Location folder = file.Parent();
  return name == "metadata" ||
         (IsNumber(name.ends_with(".compact") ? name.substr(0, name.find('.')) : name) &&
          (IsAmong(folder.name(), "offsets commits _schemas") ||
           folder.Parent().name() == "sources"));
}

}  // namespace

std::optional<Location> CheckpointOf(const Location& file) {
  const std::string_view name = file.name();
  const bool is_record = name.ends_with(".jsonl") && name.find('.') == 20 &&
                         IsNumber(name.substr(0, 20)) &&
                         IsAmong(file.Parent().name(), "log snapshots");
  return is_record ? std::optional(file.Parent().Parent()) : std::nullopt;
}

FileContent ContentOf(const Table& table, const Location& file, int64_t size) {
  if (size == 0 || IsMarker(file.name())) return FileContent::kNoValues;
  const std::string_view key = file.RelativeTo(table.info().root).value_or("");
  const bool is_own = key.starts_with("_lakesweep/") && key.ends_with(".json");
  const bool is_stream =
      HiddenNames().HidesPath(key) && (CheckpointOf(file) || IsSparkProgress(file));
  return is_own || is_stream ? FileContent::kNoValues : table.ContentOf(file);
}

InspectTask InspectTaskFor(const Table& table, std::vector<Sought> sought,
                           std::shared_ptr<const Predicate> held) {
  return {.layout = table.info().layout,
          .sought = std::move(sought),
          .held = std::move(held),
          .partition_columns = table.info().partition_columns};
}

std::vector<InspectResult> InspectFiles(const Context& context, const InspectTask& pattern,
                                        std::span<const FileScanTask> files) {
  constexpr size_t kTasksAtOnce = 100'000;
  std::vector<InspectResult> results(files.size());
  size_t done = 0;
  for (const auto batch : std::views::chunk(files, kTasksAtOnce)) {
    std::vector<Task> tasks(batch.size(), pattern);
    for (auto&& [task, file] : std::views::zip(tasks, batch))
      std::get<InspectTask>(task).file = file;
    context.executor.Run(tasks, [&, first = done](size_t task, TaskResult result) {
      results[first + task] = std::get<InspectResult>(std::move(result));
      context.Progress("Checking", ++done, files.size());
    });
  }
  return results;
}

std::vector<InspectResult> InspectNonLiveFiles(const Table& table, const Context& context,
                                               InspectTask pattern,
                                               std::span<const NonLiveFile> non_live) {
  std::vector<Constants> partitions(non_live.size());
  if (const auto* log = table.Find<TransactionLog>()) {
    partitions = log->ReadPartitionsOf(non_live | std::views::transform(&NonLiveFile::location) |
                                       std::ranges::to<std::vector>());
  }
  std::vector<FileScanTask> files;
  files.reserve(non_live.size());
  for (auto&& [candidate, partition] : std::views::zip(non_live, partitions))
    files.push_back({.location = candidate.location,
                     .constants = std::move(partition),
                     .object_version = candidate.object_version});
  pattern.is_non_live = true;
  return InspectFiles(context, pattern, files);
}

}  // namespace lakesweep
