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
namespace {

parquet::ArrowReaderProperties ReaderSettings() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(false);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

}  // namespace

// What Arrow makes of a footer without rows. Files that follow one another mostly share it.
struct ParquetFile::Columns {
  static std::shared_ptr<const Columns> Of(const Thrift& footer) {
    thread_local std::shared_ptr<const Columns> last;
    std::string encoded = footer.Encode();
    if (last && last->encoded_footer == encoded) return last;
    auto columns = std::make_shared<Columns>(std::move(encoded), ToArrowMetadata(footer));
    Check(parquet::arrow::SchemaManifest::Make(columns->metadata->schema(), nullptr,
                                               ReaderSettings(), &columns->manifest));
    return last = std::move(columns);
  }

  std::string encoded_footer;
  std::shared_ptr<parquet::FileMetaData> metadata;
  parquet::arrow::SchemaManifest manifest;
};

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
  columns_ = Columns::Of(footer());
}

ParquetFile::~ParquetFile() = default;

const std::shared_ptr<ParquetFile::Window>& ParquetFile::WindowOf(int group) const {
  const int first = group - (group % groups_per_window_);
  std::shared_ptr<Window>& window = first == 0 ? first_ : later_;
  if (!window || window->first != first) {
    window = std::make_shared<Window>(
        first, footer_.groups | std::views::drop(first) | std::views::take(groups_per_window_) |
                   std::views::transform(&Thrift::Unpacked) | std::ranges::to<std::vector>());
  }
  return window;
}

const std::shared_ptr<ParquetFile::Window>& ParquetFile::ArrowWindowOf(int group) const {
  const std::shared_ptr<Window>& window = WindowOf(group);
  if (window->reader) return window;
  Thrift part = footer_.file;
  part.At(ids::file::kRowGroups)
      .items()
      .append_range(std::span(footer_.groups).subspan(window->first, window->groups.size()));
  window->metadata = ToArrowMetadata(part);
  const auto open = [this, first = window->first](int index, int leaf) {
    return OpenPlainPages(*this, first + index, leaf, only_);
  };
  window->reader = Unwrap(parquet::arrow::FileReader::Make(
      arrow::default_memory_pool(), OpenArrowReader(window->metadata, open), ReaderSettings()));
  return window;
}

const parquet::FileMetaData& ParquetFile::metadata() const { return *columns_->metadata; }

const parquet::ColumnDescriptor& ParquetFile::column(int leaf) const {
  return *metadata().schema()->Column(leaf);
}

const std::vector<StoredField>& ParquetFile::fields() const {
  return columns_->manifest.schema_fields;
}

const Thrift& ParquetFile::row_group(int group) const {
  return WindowOf(group)->groups.at(group % groups_per_window_);
}

const Thrift& ParquetFile::chunk(int group, int leaf) const {
  return row_group(group).At(ids::group::kColumns).items().at(leaf);
}

std::unique_ptr<parquet::ColumnChunkMetaData> ParquetFile::arrow_chunk(int group, int leaf) const {
  return ArrowWindowOf(group)->metadata->RowGroup(group % groups_per_window_)->ColumnChunk(leaf);
}

arrow::Compression::type ParquetFile::compression(int group, int leaf) const {
  using enum arrow::Compression::type;
  // In the order of Parquet's CompressionCodec.
  constexpr std::array kCodecs = {UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4_HADOOP, ZSTD, LZ4};
  const int64_t codec =
      chunk(group, leaf).At(ids::chunk::kMetaData).At(ids::column::kCodec).number();
  if (codec < 0 || codec >= std::ssize(kCodecs))
    throw Damaged("CORRUPT_FILE", "A column has an unknown compression.");
  return kCodecs.at(codec);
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
  const std::shared_ptr<Window> window = ArrowWindowOf(group);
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
