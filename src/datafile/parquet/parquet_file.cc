#include "datafile/parquet/parquet_file.h"

#include <algorithm>

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "base/arrow_status.h"
#include "base/uuid.h"
#include "datafile/parquet/footer.h"
#include "datafile/parquet/page_source.h"
#include "datafile/parquet/parquet_ids.h"
#include "storage/arrow_io.h"

namespace lakesweep {
namespace {

constexpr int64_t kReadBufferBytes = 64 << 10;

}  // namespace

ParquetFile::ParquetFile(std::shared_ptr<ObjectReader> object,
                         const std::function<void(Thrift&)>& prepare)
    : object_(std::move(object)), footer_(ReadFooter(*object_)) {
  if (prepare) prepare(footer_);
  metadata_ = ToArrowMetadata(footer_);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);

  arrow_properties.set_arrow_extensions_enabled(false);
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  reader_ = Unwrap(parquet::arrow::FileReader::Make(
      arrow::default_memory_pool(), OpenPlainPages(*this, metadata_), arrow_properties));
  for (const Thrift& group : footer_.At(ids::file::kRowGroups).items()) {
    groups_.push_back({rows(), rows() + group.At(ids::group::kNumRows).number()});
  }
}

ParquetFile::~ParquetFile() = default;

std::shared_ptr<arrow::io::RandomAccessFile> ParquetFile::arrow_file() const {
  return AsArrowFile(object_);
}

parquet::ParquetFileReader& ParquetFile::pages() const { return *reader_->parquet_reader(); }

const std::vector<StoredField>& ParquetFile::fields() const {
  return reader_->manifest().schema_fields;
}

const Thrift& ParquetFile::chunk(int group, int leaf) const {
  const Thrift& row_group = footer_.At(ids::file::kRowGroups).items().at(group);
  return row_group.At(ids::group::kColumns).items().at(leaf);
}

Thrift ParquetFile::ReadFirstPageHeader(int group, int leaf) const {
  constexpr int64_t kMaxBytes = 64;
  const int64_t start = ChunkStart(chunk(group, leaf).At(ids::chunk::kMetaData));
  return Thrift::Decode(object_->Read(start, std::min(kMaxBytes, object_->size() - start)), nullptr,
                        ids::page_header::kChecksum);
}

void ParquetFile::Expect(int group, std::span<const int> leaves) const {
  std::vector<ByteRange> ranges;
  for (const int leaf : leaves) {
    const Thrift& column = chunk(group, leaf).At(ids::chunk::kMetaData);
    ranges.push_back({ChunkStart(column), column.At(ids::column::kTotalCompressedSize).number()});
  }
  object_->Expect(ranges);
}

std::unique_ptr<arrow::RecordBatchReader> ParquetFile::Stream(int group,
                                                              const std::vector<int>& leaves,
                                                              int64_t batch_rows) const {
  Expect(group, leaves);
  reader_->set_batch_size(batch_rows);
  return Unwrap(reader_->GetRecordBatchReader({group}, leaves));
}

void ParquetFile::Read(int group, const std::vector<int>& leaves, const BatchVisitor& visit) const {
  int64_t left = groups_.at(group).size();
  if (left == 0) return;
  const auto batches = Stream(group, leaves);
  while (const auto batch = Unwrap(batches->Next())) {
    left -= batch->num_rows();
    if (left < 0) break;
    visit(batch);
  }
  if (left != 0) throw Damaged("CORRUPT_FILE", "A row group does not have the rows it declares.");
}

parquet::ReaderProperties StreamingProperties() {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_buffer_size(kReadBufferBytes);
  properties.set_page_checksum_verification(true);
  return properties;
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
