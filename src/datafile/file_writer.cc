#include "datafile/file_writer.h"

#include <arrow/chunked_array.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "base/arrow_status.h"
#include "datafile/conform.h"
#include "datafile/parquet_file.h"
#include "datafile/summary.h"
#include "storage/arrow_io.h"

namespace lakesweep {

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
  const auto properties = parquet::WriterProperties::Builder()
                              .compression(parquet::Compression::SNAPPY)
                              ->enable_store_decimal_as_integer()
                              ->build();
  const auto sink = std::make_shared<ObjectSink>(store.Create(output));
  Check(parquet::arrow::WriteTable(*stored, arrow::default_memory_pool(), sink, kRowGroupRows,
                                   properties));
  sink->Finish();
  return SummarizeFile(store, layout, output);
} catch (const std::exception&) {
  throw FileError(output);
}

}  // namespace lakesweep
