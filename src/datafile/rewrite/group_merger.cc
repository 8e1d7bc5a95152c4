#include "datafile/rewrite/group_merger.h"

#include <algorithm>
#include <boost/container/vector.hpp>
#include <cmath>
#include <memory_resource>
#include <ranges>

#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_writer.h>
#include <parquet/metadata.h>

#include "datafile/parquet/page_source.h"
#include "datafile/rewrite/chunk_encoder.h"

namespace lakesweep {

class GroupMerger::Column {
 public:
  virtual ~Column() = default;
  // Returns how many bytes it now holds more.
  virtual int64_t Append(const ParquetFile& file, int group, int leaf) = 0;
  virtual WrittenChunk Write(const parquet::ColumnDescriptor& column, int64_t rows,
                             const std::shared_ptr<ObjectSink>& sink) = 0;
};

namespace {

template <typename Physical>
class TypedColumn final : public GroupMerger::Column {
 public:
  using T = Physical::c_type;

  explicit TypedColumn(const ChunkStyle& style) : style_(style) {}

  int64_t Append(const ParquetFile& file, int group, int leaf) override {
    constexpr int64_t kBatch = 4096;
    const parquet::ColumnDescriptor& column = file.column(leaf);
    const auto reader = std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(
        parquet::ColumnReader::Make(&column, OpenPlainPages(file, group, leaf, {})));
    const int64_t rows = file.group(group).size();
    const int64_t batch = column.max_repetition_level() > 0 ? kBatch : std::min(kBatch, rows);
    const int64_t first_level = std::ssize(definitions_);
    int64_t bytes = 0;
    while (reader->HasNext()) {
      const size_t levels = definitions_.size();
      const size_t first = values_.size();
      definitions_.resize(levels + batch);
      repetitions_.resize(levels + batch);
      values_.resize(first + batch);
      int64_t count = 0;
      const int64_t read = reader->ReadBatch(batch, &definitions_[levels], &repetitions_[levels],
                                             &values_[first], &count);
      if (read == 0) throw Damaged("CORRUPT_FILE", "A page ends early.");
      definitions_.resize(levels + read);
      repetitions_.resize(levels + read);
      values_.resize(first + count);
      bytes += (read * 4) + (count * static_cast<int64_t>(sizeof(T)));
      for (T& value : values_ | std::views::drop(first)) bytes += Keep(value, column);
    }
    // Otherwise its values would slip into the rows of the next file.
    const auto added = repetitions_ | std::views::drop(first_level);
    if (std::ranges::count(added, 0) != rows || added.front() != 0)
      throw Damaged("CORRUPT_FILE", "A column does not have the rows that its row group declares.");
    return bytes;
  }

  WrittenChunk Write(const parquet::ColumnDescriptor& column, int64_t rows,
                     const std::shared_ptr<ObjectSink>& sink) override {
    // Arrow's bounds ignore NaN, which Spark sorts above all numbers.
    if constexpr (std::is_floating_point_v<T>) {
      if (std::ranges::any_of(values_, [](T value) { return std::isnan(value); }))
        style_.statistics = false;
    }
    constexpr double kFalsePositives = 0.01;
    if (style_.bloom_filter_bytes > 0)
      style_.bloom_filter_bytes =
          parquet::BlockSplitBloomFilter::OptimalNumOfBytes(values_.size(), kFalsePositives);
    ChunkEncoder encoder(column, style_, sink);
    if constexpr (!std::is_same_v<T, bool>) {
      if (parquet::BloomFilter* filter = encoder.bloom_filter())
        parquet::TypedBloomFilterWriter<Physical>(&column, filter)
            .Update(values_.data(), std::ssize(values_));
    }
    static_cast<parquet::TypedColumnWriter<Physical>&>(encoder.writer())
        .WriteBatch(std::ssize(definitions_), definitions_.data(), repetitions_.data(),
                    values_.data());
    return encoder.Finish(rows);
  }

 private:
  // Copies what the value points to, which lasts only as long as its page.
  int64_t Keep(T& value, const parquet::ColumnDescriptor& column) {
    int64_t length = 0;
    if constexpr (std::is_same_v<T, parquet::ByteArray>) length = value.len;
    if constexpr (std::is_same_v<T, parquet::FixedLenByteArray>) length = column.type_length();
    if constexpr (requires { value.ptr; }) {
      auto* copy = static_cast<uint8_t*>(texts_.allocate(length + 1, 1));
      std::copy_n(std::exchange(value.ptr, copy), length, copy);
    }
    return length;
  }

  ChunkStyle style_;
  std::vector<int16_t> definitions_;
  std::vector<int16_t> repetitions_;
  // Unlike std::vector, a plain array for bool too.
  boost::container::vector<T> values_;
  std::pmr::monotonic_buffer_resource texts_;
};

}  // namespace

GroupMerger::GroupMerger() = default;
GroupMerger::~GroupMerger() = default;

void GroupMerger::Add(const ParquetFile& file, int group) {
  const int leaves = file.metadata().num_columns();
  file.Expect(group, std::views::iota(0, leaves) | std::ranges::to<std::vector>());
  for (int leaf = 0; leaf < leaves; ++leaf) {
    if (std::ssize(columns_) == leaf) {
      VisitPhysicalType(file.column(leaf).physical_type(), [&]<typename Physical> {
        columns_.push_back(
            std::make_unique<TypedColumn<Physical>>(ChunkStyle::Of(file, group, leaf)));
      });
    }
    bytes_ += columns_[leaf]->Append(file, group, leaf);
  }
  rows_ += file.group(group).size();
}

bool GroupMerger::is_full() const {
  constexpr int64_t kMostRows = 1 << 20;
  constexpr int64_t kMostBytes = 48 << 20;
  return rows_ >= kMostRows || bytes_ >= kMostBytes;
}

void GroupMerger::WriteTo(OutputFile& output) {
  if (rows_ == 0) return;
  std::vector<WrittenChunk> chunks;
  chunks.reserve(columns_.size());
  for (int leaf = 0; leaf < output.leaf_count(); ++leaf)
    chunks.push_back(std::exchange(columns_.at(leaf), nullptr)
                         ->Write(output.column(leaf), rows_, output.sink()));
  output.EndGroup(std::move(chunks), rows_, nullptr);
  columns_.clear();
  rows_ = bytes_ = 0;
}

}  // namespace lakesweep
