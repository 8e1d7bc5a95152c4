#include "ingest/row_sink.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "base/parallel.h"
#include "datafile/parquet/parquet_file.h"
#include "lifecycle/vacuum/deleter.h"

namespace lakesweep::ingest {
namespace {

constexpr int64_t kFileBytes = 128 << 20;
constexpr int64_t kRowGroupBytes = 64 << 20;
constexpr int64_t kMostBufferedBytes = 192 << 20;
constexpr size_t kMostIdleFiles = 32;
// Roughly what an array takes beyond its values, which is most of what a tiny batch takes.
constexpr int64_t kArrayBytes = 512;

}  // namespace

void RowSink::Add(const std::shared_ptr<arrow::RecordBatch>& rows) {
  if (rows->num_rows() == 0) return;
  if (info_.partition_columns.empty()) return AddToPartition({}, rows);
  auto stored = rows;
  std::vector<std::pair<const Field*, std::shared_ptr<arrow::Array>>> keys;
  for (const std::string& name : info_.partition_columns) {
    keys.emplace_back(FindField(info_.layout->schema, name), rows->GetColumnByName(name));
    if (!info_.layout->store_constants)
      stored = Unwrap(stored->RemoveColumn(stored->schema()->GetFieldIndex(name)));
  }
  std::map<std::vector<std::optional<Value>>, std::vector<int64_t>> groups;
  std::vector<std::optional<Value>> values(keys.size());
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    std::ranges::transform(keys, values.begin(),
                           [&](auto& key) { return ValueAt(*key.first, *key.second, row); });
    for (auto& value : values) {
      // NaN is unordered, so as a map key it would match some other partition.
      if (const auto* real = value ? std::get_if<double>(&*value) : nullptr;
          real != nullptr && std::isnan(*real)) {
        throw Failed("DELTA_PARTITION_COLUMN_CAST_FAILED", "A partition column is NaN.");
      }
    }
    groups[values].push_back(row);
  }
  for (const auto& [key, members] : groups) {
    Constants partition;
    for (size_t i = 0; i < keys.size(); ++i) partition[keys[i].first->name] = key[i];
    const auto indexes =
        std::make_shared<arrow::Int64Array>(std::ssize(members), arrow::Buffer::Wrap(members));
    AddToPartition(partition, groups.size() == 1
                                  ? stored
                                  : Unwrap(arrow::compute::Take(stored, indexes)).record_batch());
  }
}

void RowSink::AddToPartition(const Constants& partition, std::shared_ptr<arrow::RecordBatch> rows) {
  const int64_t bytes =
      Unwrap(arrow::util::ReferencedBufferSize(*rows)) + (kArrayBytes * rows->num_columns());
  std::unique_lock lock(mutex_);
  auto full = buffers_.try_emplace(partition).first;
  full->second.rows += rows->num_rows();
  full->second.bytes += bytes;
  full->second.batches.push_back(std::move(rows));
  buffered_bytes_ += bytes;
  if (full->second.rows < kRowGroupRows && full->second.bytes < kRowGroupBytes) {
    if (buffered_bytes_ < kMostBufferedBytes) return;
    full = std::ranges::max_element(buffers_, {},
                                    [](const auto& entry) { return entry.second.bytes; });
  }
  const auto taken = buffers_.extract(full);
  buffered_bytes_ -= taken.mapped().bytes;
  lock.unlock();
  Write(taken.key(), taken.mapped(), /*is_last=*/false);
}

RowSink::OpenFile RowSink::TakeIdleFile(const Constants& partition) {
  const std::scoped_lock lock(mutex_);
  const auto idle = std::ranges::find(idle_, partition, &OpenFile::partition);
  if (idle == idle_.end()) {
    return {partition,
            std::make_unique<DataFileWriter>(context_.store, *info_.layout,
                                             NewParquetName(table_.PartitionFolder(partition)))};
  }
  OpenFile file = std::move(*idle);
  idle_.erase(idle);
  return file;
}

void RowSink::Write(const Constants& partition, const Buffer& buffer, bool is_last) {
  auto rows = Unwrap(arrow::Table::FromRecordBatches(buffer.batches));
  // The encoder is slow on many tiny arrays.
  if (buffer.rows < 64 * std::ssize(buffer.batches)) rows = Unwrap(rows->CombineChunks());
  OpenFile file = TakeIdleFile(partition);
  while (!file.writer->Accepts(*rows)) Close(std::exchange(file, TakeIdleFile(partition)));
  file.writer->Write(*rows);
  if (!is_last && file.writer->size() < kFileBytes) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(file));
    if (idle_.size() <= kMostIdleFiles) return;
    file = std::move(idle_.front());
    idle_.pop_front();
  }
  Close(std::move(file));
}

void RowSink::Close(OpenFile file) {
  WrittenFile written = file.writer->Finish();
  const std::scoped_lock lock(mutex_);
  finished_.push_back({std::move(written), std::move(file.partition)});
}

std::vector<NewFile> RowSink::Finish() {
  const int threads =
      std::max(context_.settings.threads, context_.store.traits(info_.root).concurrency / 4);
  const std::vector<std::pair<Constants, Buffer>> rest(buffers_.begin(), buffers_.end());
  buffers_.clear();
  ParallelFor(rest.size(), threads,
              [&](size_t i) { Write(rest[i].first, rest[i].second, /*is_last=*/true); });
  std::vector<OpenFile> open(std::make_move_iterator(idle_.begin()),
                             std::make_move_iterator(idle_.end()));
  idle_.clear();
  ParallelFor(open.size(), threads, [&](size_t i) { Close(std::move(open[i])); });
  return std::exchange(finished_, {});
}

void RowSink::Abandon() {
  buffers_.clear();
  idle_.clear();
  DiscardFiles(std::exchange(finished_, {}), context_);
}

void DiscardFiles(const std::vector<NewFile>& files, const Context& context) {
  DiscardOutput(context,
                files | std::views::transform(&NewFile::file) | std::ranges::to<std::vector>());
}

}  // namespace lakesweep::ingest
