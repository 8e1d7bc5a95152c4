#include "lifecycle/vacuum/non_live_files.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <arrow/util/uri.h>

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

using DigestCounts = std::map<RowDigest, int64_t>;

DigestCounts CountHeldRows(const InspectResult& file) {
  DigestCounts counts;
  for (const RowDigest row : file.held_rows) ++counts[row];
  return counts;
}

// Where files do not store their partition values, only a file's path may still have one.
bool HasFormerPartition(const TableInfo& table, const Location& file) {
  if (table.layout->store_constants) return false;
  return std::ranges::any_of(
      Split(file.RelativeTo(table.root).value_or(""), '/'), [&](std::string_view part) {
        const std::string name = arrow::util::UriUnescape(part.substr(0, part.find('=')));
        return part.contains('=') &&
               std::ranges::none_of(table.partition_columns, [&](const std::string& column) {
                 return name == column ||
                        name == FindField(table.layout->schema, column)->stored_name;
               });
      });
}

// Clears `is_held` for the files whose held rows all lie in live files too.
void ReleaseCarried(const Table& table, const Context& context,
                    const std::shared_ptr<const Predicate>& held, std::span<InspectResult> files) {
  // How often live files have each row that matters.
  DigestCounts live;
  for (const InspectResult& file : files) {
    for (const RowDigest row : file.held_rows) live.try_emplace(row);
  }
  if (live.empty()) return;
  InspectTask pattern = InspectTaskFor(table, {}, held);
  pattern.digests_held_rows = true;
  const auto scans = table.SelectFiles({.predicate = held.get()}) |
                     std::views::transform(&LiveFile::scan) | std::ranges::to<std::vector>();
  constexpr size_t kFilesAtOnce = 256;
  for (const auto some : std::views::chunk(std::span(scans), kFilesAtOnce)) {
    for (const InspectResult& file : InspectFiles(context, pattern, some)) {
      for (const RowDigest row : file.held_rows) {
        if (const auto wanted = live.find(row); wanted != live.end()) ++wanted->second;
      }
    }
  }
  for (InspectResult& file : files) {
    if (file.held_rows.empty()) continue;
    file.is_held = std::ranges::any_of(
        CountHeldRows(file), [&](const auto& row) { return live.at(row.first) < row.second; });
  }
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
  pattern.digests_held_rows = pattern.held && !pattern.held->is_always();
  std::vector<InspectResult> results = InspectFiles(context, pattern, files);
  for (auto&& [file, result] : std::views::zip(files, results)) {
    if (result.is_held && HasFormerPartition(table.info(), file.location)) result.held_rows.clear();
  }
  ReleaseCarried(table, context, pattern.held, results);
  return results;
}

}  // namespace lakesweep
