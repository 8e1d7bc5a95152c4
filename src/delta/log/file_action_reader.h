#pragma once

#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/time.h"
#include "delta/log/actions.h"

namespace lakesweep::delta {

inline constexpr Instant kFirstPlausibleTime =
    std::chrono::sys_days(std::chrono::year(1980) / 1 / 1);

template <typename T>
T Required(std::optional<T> value, std::string_view field) {
  if (!value) throw Damaged("DELTA_INVALID_ACTION", "An action lacks its {}.", field);
  return *std::move(value);
}

// Reads a file action from a commit's JSON or a checkpoint's row alike. A Record has Text, Number,
// Flag, Map and Child, which take a field's name, give nothing for null, and throw for a wrong
// type.
template <typename Record>
FileAction ReadFileAction(FileAction::Kind kind, const Record& record) {
  const bool is_add = kind == FileAction::Kind::kAdd;
  FileAction action{
      .kind = kind,
      .data_change = record.Flag("dataChange").value_or(true),
      .path = Required(record.Text("path"), "path"),
      .partition_values = record.Map("partitionValues"),
      .size = record.Number("size"),
      .time = record.Number(is_add ? "modificationTime" : "deletionTimestamp"),
      .base_row_id = record.Number("baseRowId"),
      .default_row_commit_version = record.Number("defaultRowCommitVersion"),
  };
  if (action.path.empty()) throw Damaged("DELTA_INVALID_ACTION", "An action has an empty path.");
  // A time in seconds, or 0 for none, would skip the retention. The commit's own time then counts.
  if (!is_add && action.time < ToMillis(kFirstPlausibleTime)) action.time.reset();
  if (is_add) {
    constexpr int64_t kLargest = int64_t{1} << 50;
    action.size = action.size.value_or(0);
    if (action.size < 0 || action.size > kLargest) {
      throw Damaged("DELTA_INVALID_ACTION", "A file's size is impossible.");
    }
    action.time = action.time.value_or(0);
    if (!action.partition_values) action.partition_values.emplace();
    action.stats = record.Text("stats").value_or("");
    action.tags = record.Map("tags").value_or(StringMap());
    action.clustering_provider = record.Text("clusteringProvider");
  }
  if (const auto vector = record.Child("deletionVector")) {
    action.vector = std::make_shared<VectorDescriptor>(VectorDescriptor{
        .storage_type = Required(vector->Text("storageType"), "storageType"),
        .path_or_inline = Required(vector->Text("pathOrInlineDv"), "pathOrInlineDv"),
        .offset = vector->Number("offset"),
        .size = Required(vector->Number("sizeInBytes"), "sizeInBytes"),
        .cardinality = Required(vector->Number("cardinality"), "cardinality"),
    });
  }
  return action;
}

}  // namespace lakesweep::delta
