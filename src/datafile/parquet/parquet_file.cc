#include "datafile/parquet/parquet_file.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <map>
#include <ranges>

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "base/arrow_status.h"
#include "base/uuid.h"
#include "datafile/parquet/page_source.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {

struct ParquetFile::Window {
  int first = 0;
  std::vector<Thrift> groups;
  std::shared_ptr<parquet::FileMetaData> metadata;
  std::unique_ptr<parquet::arrow::FileReader> reader;
  // By group and leaf.
  std::map<std::pair<int, int>, std::vector<IndexedPage>> int96_pages;
};

ParquetFile::ParquetFile(std::shared_ptr<ObjectReader> object,
                         const std::function<void(Thrift&)>& prepare)
    : object_(std::move(object)), footer_(ReadFooter(*object_)) {
  constexpr int kChunksPerWindow = 2048;
  if (prepare) prepare(footer_.file);
  groups_per_window_ =
      1 + (kChunksPerWindow / static_cast<int>(footer().At(ids::file::kSchema).items().size()));
  first_ = OpenWindow(0);
}

ParquetFile::~ParquetFile() = default;

std::shared_ptr<ParquetFile::Window> ParquetFile::OpenWindow(int first) const {
  auto window = std::make_shared<Window>(first);
  Thrift part = footer_.file;
  for (const Thrift& group :
       footer_.groups | std::views::drop(first) | std::views::take(groups_per_window_)) {
    part.At(ids::file::kRowGroups).items().push_back(group);
    window->groups.push_back(group.Unpacked());
  }
  window->metadata = ToArrowMetadata(part);
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(false);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  const auto open = [this, first](int group, int leaf) {
    return OpenPlainPages(*this, first + group, leaf, only_);
  };
  window->reader = Unwrap(parquet::arrow::FileReader::Make(
      arrow::default_memory_pool(), OpenArrowReader(window->metadata, open), properties));
  return window;
}

const std::shared_ptr<ParquetFile::Window>& ParquetFile::WindowOf(int group) const {
  const int first = group - (group % groups_per_window_);
  if (first == 0) return first_;
  if (!later_ || later_->first != first) later_ = OpenWindow(first);
  return later_;
}

const parquet::FileMetaData& ParquetFile::metadata() const { return *first_->metadata; }

const parquet::ColumnDescriptor& ParquetFile::column(int leaf) const {
  return *metadata().schema()->Column(leaf);
}

const std::vector<StoredField>& ParquetFile::fields() const {
  return first_->reader->manifest().schema_fields;
}

const Thrift& ParquetFile::row_group(int group) const {
  return WindowOf(group)->groups.at(group % groups_per_window_);
}

const Thrift& ParquetFile::chunk(int group, int leaf) const {
  return row_group(group).At(ids::group::kColumns).items().at(leaf);
}

std::unique_ptr<parquet::ColumnChunkMetaData> ParquetFile::arrow_chunk(int group, int leaf) const {
  return WindowOf(group)->metadata->RowGroup(group % groups_per_window_)->ColumnChunk(leaf);
}

arrow::Compression::type ParquetFile::compression(int group, int leaf) const {
  return arrow_chunk(group, leaf)->compression();
}

StoredPages ParquetFile::OpenPages(int group, int leaf) const {
  return {*object_, chunk(group, leaf).At(ids::chunk::kMetaData)};
}

std::vector<IndexedPage>& ParquetFile::scanned_int96(int group, int leaf) const {
  return WindowOf(group)->int96_pages[{group, leaf}];
}

void ParquetFile::Expect(int group, std::span<const int> leaves) const {
  std::vector<ByteRange> ranges;
  for (const int leaf : leaves) {
    const Thrift& column = chunk(group, leaf).At(ids::chunk::kMetaData);
    ranges.push_back({ChunkStart(column), column.At(ids::column::kTotalCompressedSize).number()});
  }
  object_->Expect(ranges);
}

std::shared_ptr<arrow::RecordBatchReader> ParquetFile::Stream(int group,
                                                              const std::vector<int>& leaves,
                                                              int64_t batch_rows) const {
  Expect(group, leaves);
  const std::shared_ptr<Window> window = WindowOf(group);
  window->reader->set_batch_size(batch_rows);
  return {Unwrap(window->reader->GetRecordBatchReader({group - window->first}, leaves)).release(),
          [window](arrow::RecordBatchReader* batches) {
            std::default_delete<arrow::RecordBatchReader>()(batches);
          }};
}

// Each range grows until it starts and ends where all the columns start a page.
std::vector<RowRange> ParquetFile::WidenToPages(int group, std::span<const int> leaves,
                                                std::span<const RowRange> wanted) const {
  const RowRange all = this->group(group);
  if (leaves.empty() || CountRows(wanted) == all.size()) return {all};
  std::map<int64_t, size_t> columns_by_start = {{all.begin, 0}, {all.end, leaves.size()}};
  for (const int leaf : leaves) {
    if (column(leaf).max_repetition_level() > 0) return {all};
    for (const IndexedPage& page : ReadPageIndex(*this, group, leaf))
      columns_by_start[page.rows.begin] += page.rows.size() > 0 ? 1 : 0;
  }
  std::erase_if(columns_by_start, [&](const auto& start) {
    return start.first != all.begin && start.second < leaves.size();
  });
  std::vector<RowRange> ranges;
  for (const RowRange rows : wanted) {
    const int64_t begin = std::prev(columns_by_start.upper_bound(rows.begin))->first;
    if (ranges.empty() || ranges.back().end < begin) ranges.push_back({begin});
    ranges.back().end = columns_by_start.lower_bound(rows.end)->first;
  }
  return ranges;
}

void ParquetFile::Read(int group, const std::vector<int>& leaves, std::span<const RowRange> wanted,
                       const PlacedBatchVisitor& visit) const {
  if (CountRows(wanted) == 0) return;
  const std::vector<RowRange> ranges = WidenToPages(group, leaves, wanted);
  const auto wrong_count = [] {
    return Damaged("CORRUPT_FILE", "A row group does not have the rows it declares.");
  };
  // Arrow opens the columns' pages at once.
  if (CountRows(ranges) < this->group(group).size()) only_ = ranges;
  const auto batches = [&] {
    const boost::scope::scope_exit forget([&] { only_ = {}; });
    return Stream(group, leaves);
  }();
  std::shared_ptr<arrow::RecordBatch> rest;
  for (RowRange rows : ranges) {
    while (rows.size() > 0) {
      if (!rest || rest->num_rows() == 0) rest = Unwrap(batches->Next());
      if (!rest) throw wrong_count();
      const int64_t count = std::min(rows.size(), rest->num_rows());
      visit(rest->Slice(0, count), rows.begin);
      rest = rest->Slice(count);
      rows.begin += count;
    }
  }
  if (rest->num_rows() > 0 || Unwrap(batches->Next())) throw wrong_count();
}

arrow::FieldVector ArrowFieldsOf(const std::vector<StoredField>& fields) {
  arrow::FieldVector arrow_fields(fields.size());
  std::ranges::transform(fields, arrow_fields.begin(), &StoredField::field);
  return arrow_fields;
}

void AppendLeaves(const StoredField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const StoredField& child : field.children) AppendLeaves(child, leaves);
}

Location NewParquetName(const Location& folder) {
  return folder.Child(Format("part-{}.parquet", Uuid::Random().ToString()));
}

Error FileError(const Location& file) {
  Error cause = Damaged("CORRUPT_FILE", "");
  try {
    try {
      throw;
    } catch (const parquet::ParquetStatusException& exception) {
      Check(exception.status());
    }
  } catch (const Error& error) {
    cause = error;
  } catch (const std::exception& exception) {
    cause = Damaged("CORRUPT_FILE", "{}", exception.what());
  }
  if (std::string_view(cause.what()).contains(file.ToString())) return cause;
  return {cause.kind(), cause.error_class(), Format("File {}: {}", file, cause.what())};
}

}  // namespace lakesweep
