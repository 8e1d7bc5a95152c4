#include "datafile/parquet/file_writer.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>

#include "base/arrow_status.h"
#include "datafile/conform.h"
#include "datafile/parquet/parquet_file.h"
#include "datafile/parquet/summary.h"
#include "storage/arrow_io.h"

namespace lakesweep {
namespace {

bool HasNan(const arrow::ArrayData& array) {
  const auto any_nan = [&](const auto* values) {
    return std::any_of(values, values + array.length, [](auto value) { return std::isnan(value); });
  };
  if (array.type->id() == arrow::Type::FLOAT) return any_nan(array.GetValues<float>(1));
  if (array.type->id() == arrow::Type::DOUBLE) return any_nan(array.GetValues<double>(1));
  return std::ranges::any_of(array.child_data, [](const auto& child) { return HasNan(*child); });
}

std::set<std::string> ColumnsWithNan(const arrow::Table& rows) {
  std::set<std::string> names;
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (std::ranges::any_of(rows.column(i)->chunks(),
                            [](auto& chunk) { return HasNan(*chunk->data()); })) {
      names.insert(rows.field(i)->name());
    }
  }
  return names;
}

// Whether the first numbers of a column hardly repeat, so that a dictionary would only cost time.
bool LooksDistinct(const arrow::ChunkedArray& column) {
  constexpr int64_t kSample = 1024;
  const int width = arrow::is_primitive(column.type()->id()) ? column.type()->byte_width() : 0;
  if (width < 4 || column.num_chunks() == 0 || column.chunk(0)->length() < kSample) return false;
  const arrow::ArrayData& values = *column.chunk(0)->data();
  std::unordered_set<std::string_view> distinct;
  for (int64_t i = 0; i < kSample; ++i)
    distinct.emplace(values.GetValues<char>(1, (values.offset + i) * width), width);
  return std::ssize(distinct) > kSample * 9 / 10;
}

std::shared_ptr<parquet::WriterProperties> PropertiesFor(
    const arrow::Table& rows, const std::set<std::string>& with_nan,
    arrow::Compression::type codec = arrow::Compression::SNAPPY) {
  // A column of distinct values is found out early, and spared the rest of the hashing.
  constexpr int64_t kDictionaryBytes = 128 << 10;
  parquet::WriterProperties::Builder builder;
  builder.compression(codec)->enable_store_decimal_as_integer()->dictionary_pagesize_limit(
      kDictionaryBytes);
  std::shared_ptr<parquet::SchemaDescriptor> schema;
  Check(parquet::arrow::ToParquetSchema(rows.schema().get(), *builder.build(), &schema));
  for (int leaf = 0; leaf < schema->num_columns(); ++leaf) {
    const parquet::Type::type type = schema->Column(leaf)->physical_type();
    if (LooksDistinct(*rows.GetColumnByName(schema->GetColumnRoot(leaf)->name())))
      builder.disable_dictionary(schema->Column(leaf)->path());
    // Arrow's min and max ignore NaN, which Spark sorts above all numbers and would then skip.
    if ((type == parquet::Type::FLOAT || type == parquet::Type::DOUBLE) &&
        with_nan.contains(schema->GetColumnRoot(leaf)->name())) {
      builder.disable_statistics(schema->Column(leaf)->path());
    }
  }
  return builder.build();
}

std::shared_ptr<arrow::Table> AsStored(const Schema& schema, const arrow::Table& rows) {
  arrow::FieldVector fields;
  arrow::ChunkedArrayVector columns;
  for (const Field& field : schema) {
    const auto column = rows.GetColumnByName(field.name);
    if (!column || field.type == Type::kVoid) continue;
    fields.push_back(ToStoredField(field));
    columns.push_back(Unwrap(column->View(fields.back()->type())));
  }
  return arrow::Table::Make(arrow::schema(fields), columns, rows.num_rows());
}

}  // namespace

std::string EncodeParquet(const Schema& columns, const arrow::Table& rows,
                          arrow::Compression::type codec) {
  const auto stored = AsStored(columns, rows);
  const auto buffer = Unwrap(arrow::io::BufferOutputStream::Create());
  Check(parquet::arrow::WriteTable(*stored, arrow::default_memory_pool(), buffer,
                                   parquet::DEFAULT_MAX_ROW_GROUP_LENGTH,
                                   PropertiesFor(*stored, ColumnsWithNan(*stored), codec)));
  return Unwrap(buffer->Finish())->ToString();
}

DataFileWriter::DataFileWriter(ObjectStore& store, const FileLayout& layout, Location output)
    : store_(store), layout_(layout), output_(std::move(output)) {}

DataFileWriter::~DataFileWriter() = default;

bool DataFileWriter::Accepts(const arrow::Table& rows) const {
  return !writer_ ||
         std::ranges::includes(with_nan_, ColumnsWithNan(*AsStored(layout_.schema, rows)));
}

void DataFileWriter::Write(const arrow::Table& rows) try {
  const auto stored = AsStored(layout_.schema, rows);
  if (!writer_) {
    with_nan_ = ColumnsWithNan(*stored);
    sink_ = std::make_shared<ObjectSink>(store_.Create(output_));
    writer_ = Unwrap(parquet::arrow::FileWriter::Open(
        *stored->schema(), arrow::default_memory_pool(), sink_, PropertiesFor(*stored, with_nan_)));
  }
  Check(writer_->WriteTable(
      *stored, rows.num_rows() < 2 * kRowGroupRows ? 2 * kRowGroupRows : kRowGroupRows));
} catch (const std::exception&) {
  throw FileError(output_);
}

WrittenFile DataFileWriter::Finish() try {
  Check(writer_->Close());
  sink_->Finish();
  return SummarizeFile(store_, layout_, output_);
} catch (const std::exception&) {
  throw FileError(output_);
}

int64_t DataFileWriter::size() const { return sink_ ? sink_->position() : 0; }

}  // namespace lakesweep
