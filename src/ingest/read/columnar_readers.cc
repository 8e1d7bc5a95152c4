// Parquet and ORC.

#include <arrow/adapters/orc/adapter.h>
#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "base/arrow_status.h"
#include "datafile/parquet/parquet_file.h"
#include "ingest/read/text_stream.h"
#include "storage/arrow_io.h"

namespace lakesweep::ingest {
namespace {

constexpr int64_t kPieceRows = 32 << 10;

class BytesReader final : public ObjectReader {
 public:
  explicit BytesReader(std::string bytes) : bytes_(std::move(bytes)) {}
  int64_t size() const override { return std::ssize(bytes_); }
  std::string tag() const override { return ""; }
  void ReadAt(int64_t offset, std::span<char> out) override {
    bytes_.copy(out.data(), out.size(), offset);
  }

 private:
  std::string bytes_;
};

// These formats are read from the end, so a compressed file is unpacked whole.
std::shared_ptr<ObjectReader> Seekable(const SourceFile& file) {
  if (!IsCompressedName(file.location.name())) return file.object;
  std::string bytes = ReadSome(*OpenBytes(file), kMaxWholeFileBytes + 1);
  if (std::ssize(bytes) <= kMaxWholeFileBytes)
    return std::make_shared<BytesReader>(std::move(bytes));
  throw Refused("LIMIT_EXCEEDED", "Unpacked, it is larger than {} bytes.", kMaxWholeFileBytes);
}

// The nearest type that a table can hold. `instants`: Spark takes these zoneless times for UTC.
std::shared_ptr<arrow::DataType> TableType(const std::shared_ptr<arrow::DataType>& type,
                                           bool instants) {
  using enum arrow::Type::type;
  const auto child = [&](const std::shared_ptr<arrow::Field>& field) {
    return field->WithType(TableType(field->type(), instants));
  };
  switch (type->id()) {
    case UINT8:
      return arrow::int16();
    case UINT16:
      return arrow::int32();
    case UINT32:
      return arrow::int64();
    case UINT64:
      return arrow::decimal128(20, 0);
    case HALF_FLOAT:
      return arrow::float32();
    case FIXED_SIZE_BINARY:
      return arrow::binary();
    case TIME32:
    case TIME64:
    case DECIMAL256:
      return arrow::utf8();
    case TIMESTAMP:
      return arrow::timestamp(
          arrow::TimeUnit::MICRO,
          instants || !static_cast<arrow::TimestampType&>(*type).timezone().empty() ? "UTC" : "");
    case LIST:
      return arrow::list(child(type->field(0)));
    case MAP:
      return std::make_shared<arrow::MapType>(child(type->field(0)));
    case STRUCT: {
      arrow::FieldVector fields(type->num_fields());
      std::ranges::transform(type->fields(), fields.begin(), child);
      return arrow::struct_(fields);
    }
    default:
      return type;
  }
}

class BatchReader : public FileReader {
 public:
  Decoder Next() final {
    auto batch = ReadBatch();
    if (!batch) return nullptr;
    const int64_t first = std::exchange(rows_, rows_ + batch->num_rows());
    return [this, batch, first] {
      Piece piece{.rows = batch->num_rows(), .place = RecordsFrom(first)};
      auto options = arrow::compute::CastOptions::Safe();
      options.allow_time_truncate = true;
      for (int i = 0; i < batch->num_columns(); ++i) {
        auto cast = arrow::compute::Cast(
            *batch->column(i), TableType(batch->column(i)->type(), HoldsInstants(i)), options);
        // Arrow's own message would quote the value.
        if (!cast.ok() || !(*cast)->ValidateFull().ok())
          throw BadFile("Column {} has a value that is not valid for its type.",
                        batch->column_name(i));
        piece.columns.push_back({batch->column_name(i), *std::move(cast)});
      }
      return piece;
    };
  }

 private:
  virtual std::shared_ptr<arrow::RecordBatch> ReadBatch() = 0;
  virtual bool HoldsInstants(int column) const = 0;

  int64_t rows_ = 0;
};

class ParquetReader final : public BatchReader {
 public:
  explicit ParquetReader(const SourceFile& source) : file_(Seekable(source)) {
    for (const StoredField& field : file_.fields()) {
      const size_t first = leaves_.size();
      AppendLeaves(field, leaves_);
      with_int96_.push_back(std::ranges::any_of(std::span(leaves_).subspan(first), [&](int leaf) {
        return file_.column(leaf).physical_type() == parquet::Type::INT96;
      }));
    }
  }

 private:
  std::shared_ptr<arrow::RecordBatch> ReadBatch() override {
    while (true) {
      if (auto batch = batches_ ? Unwrap(batches_->Next()) : nullptr) {
        rows_read_ += batch->num_rows();
        return batch;
      }
      if (next_group_ == file_.group_count()) break;
      batches_ = file_.Stream(next_group_++, leaves_);
    }
    if (rows_read_ != file_.rows())
      throw BadFile("It does not have the rows that its footer declares.");
    return nullptr;
  }

  bool HoldsInstants(int column) const override { return with_int96_.at(column); }

  ParquetFile file_;
  std::vector<int> leaves_;
  std::vector<bool> with_int96_;
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  int next_group_ = 0;
  int64_t rows_read_ = 0;
};

class OrcReader final : public BatchReader {
 public:
  explicit OrcReader(const SourceFile& source)
      : file_(Unwrap(arrow::adapters::orc::ORCFileReader::Open(AsArrowFile(Seekable(source)),
                                                               arrow::default_memory_pool()))),
        batches_(Unwrap(file_->GetRecordBatchReader(kPieceRows, {}))) {}

 private:
  std::shared_ptr<arrow::RecordBatch> ReadBatch() override { return Unwrap(batches_->Next()); }
  bool HoldsInstants(int /*column*/) const override { return true; }

  std::unique_ptr<arrow::adapters::orc::ORCFileReader> file_;
  std::shared_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace

std::unique_ptr<FileReader> OpenParquet(const SourceFile& file) {
  return std::make_unique<ParquetReader>(file);
}
std::unique_ptr<FileReader> OpenOrc(const SourceFile& file) {
  return std::make_unique<OrcReader>(file);
}

}  // namespace lakesweep::ingest
