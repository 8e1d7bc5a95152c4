#include "datafile/file_writer.h"

#include <algorithm>
#include <cmath>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/table.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>

#include "base/arrow_status.h"
#include "datafile/conform.h"
#include "datafile/parquet_file.h"
#include "datafile/summary.h"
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

std::shared_ptr<parquet::WriterProperties> PropertiesFor(const arrow::Table& rows) {
  parquet::WriterProperties::Builder builder;
  builder.compression(parquet::Compression::SNAPPY)->enable_store_decimal_as_integer();
  std::shared_ptr<parquet::SchemaDescriptor> schema;
  Check(parquet::arrow::ToParquetSchema(rows.schema().get(), *builder.build(), &schema));
  for (int leaf = 0; leaf < schema->num_columns(); ++leaf) {
    const parquet::Type::type type = schema->Column(leaf)->physical_type();
    if (type != parquet::Type::FLOAT && type != parquet::Type::DOUBLE) continue;
    // Arrow's bounds pass over NaN, which Spark sorts above all numbers and would then skip.
    const auto& chunks = rows.GetColumnByName(schema->GetColumnRoot(leaf)->name())->chunks();
    if (std::ranges::any_of(chunks, [](const auto& chunk) { return HasNan(*chunk->data()); })) {
      builder.disable_statistics(schema->Column(leaf)->path());
    }
  }
  return builder.build();
}

}  // namespace

WrittenFile WriteDataFile(const arrow::Table& rows, const FileLayout& layout, ObjectStore& store,
                          const Location& output) try {
  arrow::FieldVector fields;
  arrow::ChunkedArrayVector columns;
  for (const Field& field : layout.schema) {
    const auto column = rows.GetColumnByName(field.name);
    if (!column || field.type == Type::kVoid) continue;
    fields.push_back(ToStoredField(field));
    columns.push_back(Unwrap(column->View(fields.back()->type())));
  }
  const auto stored = arrow::Table::Make(arrow::schema(fields), columns, rows.num_rows());
  const auto properties = PropertiesFor(*stored);
  const auto sink = std::make_shared<ObjectSink>(store.Create(output));
  Check(parquet::arrow::WriteTable(*stored, arrow::default_memory_pool(), sink, kRowGroupRows,
                                   properties));
  sink->Finish();
  return SummarizeFile(store, layout, output);
} catch (const std::exception&) {
  throw FileError(output);
}

}  // namespace lakesweep
