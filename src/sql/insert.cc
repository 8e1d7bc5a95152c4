// INSERT INTO, and the rows of CREATE TABLE … AS.

#include <algorithm>
#include <ranges>

#include <arrow/table.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/parallel.h"
#include "ingest/row_sink.h"
#include "sql/statement_context.h"

namespace lakesweep::sql {

int64_t AppendRows(Table& table, const arrow::Table& rows, const std::vector<std::string>& targets,
                   StatementContext& scope) {
  table.Require(Access::kAppend);
  const TableInfo& info = table.info();
  const auto fitted = scope.queries.Fit(rows, info.layout->schema, targets, info.partition_columns,
                                        ConstraintsOf(table));
  if (fitted->num_rows() == 0) return 0;
  // Each slice has files of its own, which keeps the rows' order within them.
  constexpr int64_t kSliceRows = 8 * kRowGroupRows;
  std::vector<std::vector<NewFile>> files((fitted->num_rows() + kSliceRows - 1) / kSliceRows);
  ParallelFor(files.size(), scope.context.settings.threads, [&](size_t i) {
    const auto slice = fitted->Slice(static_cast<int64_t>(i) * kSliceRows, kSliceRows);
    ingest::RowSink sink(table, scope.context);
    for (const auto& batch : arrow::TableBatchReader(*slice)) sink.Add(Unwrap(batch));
    files[i] = sink.Finish();
  });
  table.Append(files | std::views::join | std::ranges::to<std::vector>());
  return fitted->num_rows();
}

Result Execute(const Insert& statement, StatementContext& scope) {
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
