#include "lifecycle/strays.h"

#include <ranges>

namespace lakesweep {

bool MayHoldRows(const Table& table, const Location& file, int64_t size) {
  const std::string_view name = file.name();
  return size > 0 && !name.ends_with(".crc") && name != "_SUCCESS" && !table.IsBookkeeping(file);
}

ScanTask ScanTaskFor(const Table& table, std::shared_ptr<const Predicate> sought,
                     std::shared_ptr<const Predicate> held) {
  return {.layout = table.info().layout,
          .sought = std::move(sought),
          .held = std::move(held),
          .partition_columns = table.info().partition_columns};
}

std::vector<ScanResult> ScanFiles(const Context& context, const ScanTask& pattern,
                                  std::span<const FileRecipe> files) {
  constexpr size_t kTasksAtOnce = 100'000;
  std::vector<ScanResult> results(files.size());
  size_t done = 0;
  for (const auto batch : std::views::chunk(files, kTasksAtOnce)) {
    std::vector<Task> tasks(batch.size(), pattern);
    for (auto&& [task, file] : std::views::zip(tasks, batch)) std::get<ScanTask>(task).file = file;
    context.executor.Run(tasks, [&, first = done](size_t task, TaskResult result) {
      results[first + task] = std::get<ScanResult>(std::move(result));
      context.Progress("Checking", ++done, files.size());
    });
  }
  return results;
}

std::vector<ScanResult> ScanStrays(const Table& table, const Context& context, ScanTask pattern,
                                   std::span<const Stray> strays) {
  std::vector<Constants> partitions = table.ReadPartitionsOf(
      strays | std::views::transform(&Stray::location) | std::ranges::to<std::vector>());
  std::vector<FileRecipe> files;
  files.reserve(strays.size());
  for (auto&& [stray, partition] : std::views::zip(strays, partitions))
    files.push_back({.location = stray.location,
                     .constants = std::move(partition),
                     .object_version = stray.object_version});
  pattern.is_stray = true;
  return ScanFiles(context, pattern, files);
}

}  // namespace lakesweep
