// Queries that run on one batch of rows after another.

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "query/duckdb.h"
#include "query/query_engine.h"

namespace lakesweep {

QueryEngine::BatchQuery QueryEngine::CompileBatchQuery(TokenSpan query, const Schema& input) {
  Dialect dialect(now_, Dialect::Purpose::kReading);
  dialect.Declare(input);
  return [&database = database(), sql = Prepare(query, dialect)](const arrow::RecordBatch& rows) {
    DuckDb::Connection connection(database);
    connection.Write(std::string(kStreamTable), rows, DuckDb::Connection::Load::kCreatePrivate);
    return connection.Run(sql);
  };
}

QueryEngine::BatchQuery QueryEngine::CompileChecks(const Schema& schema,
                                                   const std::vector<Constraint>& constraints) {
  return [this, &database = database(), schema, constraints](const arrow::RecordBatch& rows) {
    DuckDb::Connection connection(database);
    connection.Write(std::string(kStreamTable), rows, DuckDb::Connection::Load::kCreatePrivate);
    RequireConstraints([&](const std::string& sql) { return connection.Run(sql); },
                       std::string(kStreamTable), schema, constraints);
    return nullptr;
  };
}

}  // namespace lakesweep
