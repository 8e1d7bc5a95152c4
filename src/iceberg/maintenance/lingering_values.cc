#include "iceberg/maintenance/lingering_values.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/parallel.h"
#include "base/text.h"
#include "datafile/data_file.h"
#include "table/holds.h"
#include "table/own_properties.h"

namespace lakesweep::iceberg {
namespace {

constexpr std::string_view kPartitionPrefix = "partitions.";

// A search of the text, which is a hundred times as fast as parsing it. Each file lists all the
// snapshots of its time.
bool MayHaveValues(ObjectStore& store, const std::string& path) {
  constexpr int64_t kLargestSearched = 64 << 20;
  const auto file = store.Open(ToLocation(path));
  if (file->size() > kLargestSearched) return true;
  const std::string text = file->Read(0, file->size());
  // Otherwise it is compressed or damaged.
  if (!text.starts_with('{') || !Trim(text).ends_with('}') || text.contains('\0')) return true;
  // Both prefixes end in a dot, which is rare here and quick to find.
  for (size_t dot = text.find('.'); dot != std::string::npos; dot = text.find('.', dot + 1)) {
    for (const std::string_view prefix : {kPartitionPrefix, property::kHoldPrefix}) {
      if (dot >= prefix.size() &&
          EqualsIgnoreCase({&text[dot + 1 - prefix.size()], prefix.size()}, prefix))
        return true;
    }
  }
  return text.contains("\\u00");
}

LingeringValues LingeringIn(const Metadata& earlier, const Metadata& current) {
  LingeringValues values;
  values.hold_predicates.insert_range(DroppedPredicates(earlier.properties, current.properties));
  for (const auto& [id, snapshot] : earlier.snapshots) {
    for (const auto& [key, metrics] : snapshot.summary) {
      if (key.starts_with(kPartitionPrefix) && !current.snapshots.contains(id))
        values.partitions.insert(key.substr(kPartitionPrefix.size()));
    }
  }
  return values;
}

}  // namespace

std::vector<LingeringValues> ReadLingeringValues(const State& state,
                                                 const std::vector<std::string>& files) {
  std::vector<LingeringValues> values(files.size());
  ParallelFor(files.size(), ReadersFor(state), [&](size_t i) {
    try {
      if (MayHaveValues(state.store, files[i]))
        values[i] = LingeringIn(*Metadata::Read(state.store, files[i]), *state.table);
    } catch (const Error& error) {
      if (!IsLoss(error) && error.kind() != ErrorKind::kRefused) throw;
      values[i].is_unreadable = error.kind() != ErrorKind::kNotFound;
    }
  });
  return values;
}

PartitionStatistics JudgePartitionStatistics(const State& state, const std::string& path) {
  using enum PartitionStatistics;
  const auto live = static_cast<int64_t>(ReadLivePartitions(state).size());
  const FileLayout layout;
  const FileScanTask scan{.location = ToLocation(path)};
  try {
    const DataFile file(state.store, layout, scan);
    const Field count = Field::Of("data_file_count", Type::kLong);
    if (file.Find(count) == nullptr) return kUnreadable;
    // Statistics that were computed incrementally keep a row for each partition that has emptied.
    bool is_stale = file.parquet().rows() > live;
    file.ReadLive({&count, 1}, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
      for (int64_t row = 0; row < batch->num_rows(); ++row)
        is_stale = is_stale || ValueAt(count, *batch->column(0), row) <= Value(int64_t{0});
    });
    return is_stale ? kStale : kOfLivePartitions;
  } catch (const std::exception&) {
    const Error error = FileError(scan.location);
    if (error.kind() == ErrorKind::kRetryable) throw Error(error);
    return error.kind() == ErrorKind::kNotFound ? kOfLivePartitions : kUnreadable;
  }
}

std::set<std::string> ReadLivePartitions(const State& state) {
  std::set<std::string> partitions;
  for (const ManifestPtr& manifest : state.Read(state.ListManifests(state.table->current()))) {
    for (const Entry& entry : manifest->entries()) {
      if (entry.status != EntryStatus::kDeleted && entry.content == Content::kData)
        partitions.insert(entry.partition_key);
    }
  }
  return partitions;
}

}  // namespace lakesweep::iceberg
