#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/parallel.h"
#include "catalog/catalog.h"
#include "expr/predicate.h"
#include "lifecycle/context.h"
#include "query/dialect.h"
#include "query/row_source.h"
#include "query/table_refs.h"
#include "table/capabilities.h"

namespace lakesweep {

class DuckDb;

// What a batch query calls its batch.
inline constexpr std::string_view kStreamTable = "_lakesweep_stream";

// The queries of one statement.
class QueryEngine {
 public:
  QueryEngine(Catalog& catalog, ObjectStore& store, Instant now, int threads,
              const StopFlag& stop = kNeverStop);
  ~QueryEngine();

  std::shared_ptr<arrow::Table> Run(TokenSpan query);
  AsOf Evaluate(const AsOfClause& clause);
  // Lets queries read from `name(…)`. The name is in lower case.
  using TableFunction = std::function<std::shared_ptr<arrow::Table>(TokenSpan arguments)>;
  void Define(const std::string& name, TableFunction function) {
    functions_[name] = std::move(function);
  }

  // The same for a table of this dotted name. A view may leave out the columns that are not
  // `wanted`, and the rows for which `filter` is not TRUE.
  struct View {
    Schema columns;
    std::function<RowSource(const Schema& wanted, const Predicate& filter)> open;
  };
  void DefineView(const std::string& name, View view) { views_[name] = std::move(view); }

  // From now on, queries are a guest's. `require` throws for a table that they may not read.
  void Restrict(std::function<void(const TableRef&)> require) {
    require_readable_ = std::move(require);
  }

  // Thread-safe, for as long as this engine lives.
  using BatchQuery = std::function<std::shared_ptr<arrow::Table>(const arrow::RecordBatch&)>;
  // The other tables that it names are read once, now.
  BatchQuery CompileBatchQuery(TokenSpan query, const Schema& input);

  // Checks a WHERE clause against a table, which it may call `alias`. The predicate needs this
  // engine only if it has a correlated subquery.
  Predicate Compile(TokenSpan where, const Schema& schema, const std::string& alias);
  // Checks a hold's condition, and returns the text to store for it.
  std::string StoredHold(TokenSpan where, const Schema& schema);
  // The rows under any of these stored holds.
  Predicate CompileHolds(std::span<const std::string> holds, const Schema& schema);
  // Thread-safe. It throws if a row breaks a constraint.
  using RowCheck = std::function<void(const arrow::RecordBatch&)>;
  RowCheck CompileChecks(const Schema& schema, const std::vector<Constraint>& constraints) const;

  // `rows` as a table of `schema`: its columns become the `targets`, and all others are null.
  // The result is sorted by `sort_columns`, and checked against `constraints`.
  std::shared_ptr<arrow::Table> Fit(const arrow::Table& rows, const Schema& schema,
                                    const std::vector<std::string>& targets,
                                    const std::vector<std::string>& sort_columns,
                                    const std::vector<Constraint>& constraints);

 private:
  class Subqueries;

  DuckDb& database();
  enum class Reading : uint8_t { kStreamed, kAtOnce };
  // Defines the tables that the query reads, and gives it with the names that they got.
  Tokens LoadTables(TokenSpan query, Dialect& dialect, Reading reading);
  RowSource OpenStored(const TableUse& use, TokenSpan query, Dialect& dialect);
  std::string Load(RowSource source, Reading reading);

  Catalog& catalog_;
  ObjectStore& store_;
  Instant now_;
  int threads_;
  const StopFlag& stop_;
  std::once_flag started_;
  std::unique_ptr<DuckDb> database_;
  int tables_ = 0;
  std::map<std::string, TableFunction> functions_;
  std::map<std::string, View> views_;
  std::function<void(const TableRef&)> require_readable_;
};

// A lifecycle Context, with the means to find other tables and query them.
struct QueryContext {
  Catalog& catalog;
  QueryEngine& queries;
  const Context& context;
};

}  // namespace lakesweep
