// INSERT INTO, and the rows of CREATE TABLE … AS.

#include <algorithm>

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/parallel.h"
#include "datafile/file_writer.h"
#include "datafile/parquet_file.h"
#include "sql/scope.h"

namespace lakesweep::sql {
namespace {

constexpr int64_t kRowsPerFile = 8 * kRowGroupRows;

struct Slice {
  Constants partition;
  RowRange rows;
};

// `rows` are sorted by partition.
std::vector<Slice> SplitIntoFiles(const arrow::Table& rows, const TableInfo& info) {
  std::vector<Slice> slices;
  int64_t position = 0;
  for (const auto& next : arrow::TableBatchReader(rows)) {
    const auto batch = Unwrap(next);
    for (int64_t row = 0; row < batch->num_rows(); ++row, ++position) {
      Constants partition;
      for (const std::string& name : info.partition_columns) {
        partition[name] =
            ValueAt(*FindField(info.layout->schema, name), *batch->GetColumnByName(name), row);
      }
      if (slices.empty() || slices.back().partition != partition ||
          slices.back().rows.size() == kRowsPerFile) {
        slices.push_back({std::move(partition), {position, position}});
      }
      ++slices.back().rows.end;
    }
  }
  return slices;
}

}  // namespace

int64_t AppendRows(Table& table, const arrow::Table& rows, const std::vector<std::string>& targets,
                   Scope& scope) {
  table.Require(Access::kAppend);
  const TableInfo& info = table.info();
  const FileLayout& layout = *info.layout;
  const auto fitted =
      scope.queries.Fit(rows, layout.schema, targets, info.partition_columns, table.constraints());
  const std::vector<Slice> slices = SplitIntoFiles(*fitted, info);
  if (slices.empty()) return 0;

  auto stored = fitted;
  for (const std::string& name : info.partition_columns) {
    if (!layout.store_constants)
      stored = Unwrap(stored->RemoveColumn(stored->schema()->GetFieldIndex(name)));
  }
  std::vector<NewFile> files(slices.size());
  ParallelFor(slices.size(), scope.context.settings.threads, [&](size_t i) {
    const auto& [partition, range] = slices[i];
    files[i] = {
        WriteDataFile(*stored->Slice(range.begin, range.size()), layout, scope.context.store,
                      NewParquetName(table.PartitionFolder(partition))),
        partition};
  });
  table.Append(files, std::nullopt);
  return fitted->num_rows();
}

Result Execute(const Insert& statement, Scope& scope) {
  const auto table = scope.Open(statement.table);
  table->Require(Access::kAppend);
  const auto layout = table->info().layout;
  std::vector<std::string> targets;
  for (const std::string& name : statement.columns) {
    const Field* column = FindField(layout->schema, name);
    if (column == nullptr) throw Failed("UNRESOLVED_COLUMN", "The table has no column {}.", name);
    if (std::ranges::contains(targets, column->name)) {
      throw Failed("COLUMN_ALREADY_EXISTS", "Column {} is given twice.", name);
    }
    targets.push_back(column->name);
  }
  if (targets.empty())
    std::ranges::transform(layout->schema, std::back_inserter(targets), &Field::name);
  const int64_t count = AppendRows(*table, *scope.queries.Run(statement.query), targets, scope);
  return CountsRow({{"num_affected_rows", count}, {"num_inserted_rows", count}});
}

}  // namespace lakesweep::sql
