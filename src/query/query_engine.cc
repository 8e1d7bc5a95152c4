#include "query/query_engine.h"

#include <algorithm>
#include <numeric>
#include <set>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/parallel.h"
#include "base/text.h"
#include "datafile/data_file.h"
#include "expr/binder.h"
#include "expr/casts.h"
#include "query/duckdb.h"
#include "query/functions.h"
#include "query/guest.h"
#include "query/table_refs.h"

namespace lakesweep {
namespace {

using Connection = DuckDb::Connection;
using Purpose = Dialect::Purpose;

bool NeedsAllColumns(TokenSpan query) {
  return std::ranges::adjacent_find(query, [](const Token& before, const Token& token) {
           return token.Is("natural") ||
                  (token.Is("*") && before.IsAny({"select", "distinct", "all", ",", "."}));
         }) != query.end();
}

std::shared_ptr<arrow::RecordBatch> NoRows(const std::shared_ptr<arrow::Schema>& schema) {
  return Unwrap(arrow::RecordBatch::MakeEmpty(schema));
}

}  // namespace

QueryEngine::QueryEngine(Catalog& catalog, ObjectStore& store, Instant now, int threads,
                         const StopFlag& stop)
    : catalog_(catalog), store_(store), now_(now), threads_(threads), stop_(stop) {}

QueryEngine::~QueryEngine() = default;

DuckDb& QueryEngine::database() {
  std::call_once(started_, [&] {
    database_ = std::make_unique<DuckDb>(
        threads_, stop_, require_readable_ ? std::optional(kGuestLimits) : std::nullopt);
    Connection(*database_).Run(std::string(FunctionDefinitions()));
  });
  return *database_;
}

std::string QueryEngine::NewTable(const std::shared_ptr<arrow::Schema>& schema) {
  std::string name = Format("_lakesweep_table_{}", ++tables_);
  Connection(database()).Write(name, *NoRows(schema), Connection::Load::kCreate);
  return name;
}

std::string QueryEngine::Load(const arrow::Table& rows) {
  std::string name = NewTable(rows.schema());
  Connection connection(database());
  for (const auto& batch : arrow::TableBatchReader(rows)) {
    connection.Write(name, *Unwrap(batch), Connection::Load::kAppend);
  }
  return name;
}

std::string QueryEngine::Load(const Table& table, const Schema& columns) {
  std::string name = NewTable(arrow::schema(ToArrowFields(columns)));
  const std::vector<LiveFile> files = table.SelectFiles({});
  const auto layout = table.info().layout;
  ParallelFor(files.size(), threads_, [&](size_t i) {
    if (stop_) throw Retryable("INTERRUPTED", "Stopped on request.");
    try {
      Connection connection(*database_);
      DataFile(store_, *layout, files[i].scan).ReadLive(columns, [&](const auto& batch) {
        connection.Write(name, *batch, Connection::Load::kAppend);
      });
    } catch (const std::exception&) {
      throw FileError(files[i].scan.location);
    }
  });
  return name;
}

Tokens QueryEngine::LoadTables(TokenSpan query, Dialect& dialect) {
  if (require_readable_) RequireHarmless(query);
  const auto load_rows = [&](const arrow::Table& rows) {
    for (const auto& field : rows.fields()) dialect.Declare({FromArrowField(*field)});
    return Load(rows);
  };
  const auto bind = [&](const TableRef& ref, const std::optional<AsOfClause>& as_of) {
    if (ref.name.size() == 1 && ref.name[0] == kStreamTable) return ref.name[0];
    if (const auto view = views_.find(Lower(Join(ref.name, "."))); view != views_.end()) {
      if (as_of) throw BadUsage("UNSUPPORTED_SQL", "A system table has no earlier versions.");
      return load_rows(*view->second());
    }
    if (require_readable_) require_readable_(ref);
    auto table = catalog_.Open(ref);
    const int64_t newest = table->info().version;
    if (as_of) table = table->Travel(Evaluate(*as_of));
    const Schema& schema = table->info().layout->schema;
    Schema columns = NeedsAllColumns(query) ? schema : NamedColumns(query, schema);
    // Rows can only be counted in a column. No file has this one, so nothing is decoded.
    if (columns.empty()) columns.push_back(Field::Of("_lakesweep_row", Type::kBoolean));
    dialect.Declare(columns);
    try {
      return Load(*table, columns);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound || table->info().version == newest) throw;
      throw Failed("DELTA_VERSION_VACUUMED", "Version {} of {} has been vacuumed. {}",
                   table->info().version, ref.ToString(), error.what());
    }
  };
  const auto bind_function = [&](const Token& name,
                                 TokenSpan arguments) -> std::optional<std::string> {
    const auto function = functions_.find(Lower(name.text));
    if (function == functions_.end()) return std::nullopt;
    return load_rows(*function->second(arguments));
  };
  return BindTables(query, bind, bind_function);
}

std::shared_ptr<arrow::Table> QueryEngine::Run(TokenSpan query) {
  Dialect dialect(now_, Purpose::kReading);
  return Connection(database()).Run(dialect.Translate(LoadTables(query, dialect)));
}

AsOf QueryEngine::Evaluate(const AsOfClause& clause) {
  if (clause.version) return *clause.version;
  const expr::Expr time = expr::Bind(expr::Parse(clause.timestamp), {.now = now_});
  const auto value = IsTime(time.type.type) || time.type.type == Type::kString
                         ? expr::TryCast(time.value, time.type, {.type = Type::kTimestamp})
                         : std::nullopt;
  if (!value || value->is_null())
    throw BadUsage("DELTA_TIMESTAMP_INVALID", "AS OF needs a time such as '2030-01-31 12:00:00'.");
  return FromMicros(value->integer());
}

QueryEngine::BatchQuery QueryEngine::CompileBatchQuery(TokenSpan query, const Schema& input) {
  Dialect dialect(now_, Purpose::kReading);
  dialect.Declare(input);
  return [&database = database(),
          sql = dialect.Translate(LoadTables(query, dialect))](const arrow::RecordBatch& rows) {
    Connection connection(database);
    connection.Write(std::string(kStreamTable), rows, Connection::Load::kCreatePrivate);
    return connection.Run(sql);
  };
}

std::shared_ptr<arrow::Table> QueryEngine::Fit(const arrow::Table& rows, const Schema& schema,
                                               const std::vector<std::string>& targets,
                                               const std::vector<std::string>& sort_columns,
                                               const std::vector<Constraint>& constraints) {
  if (rows.num_columns() != std::ssize(targets)) {
    throw Failed("INSERT_COLUMN_ARITY_MISMATCH", "The rows have {}, but should have ({}).",
                 Count(rows.num_columns(), "column"), Join(targets, ", "));
  }
  const std::string source = Load(*Unwrap(rows.RenameColumns(targets)));
  std::vector<std::string> columns;
  for (const Field& column : schema) {
    const auto target = std::ranges::find(targets, column.name);
    const auto given =
        target == targets.end() ? nullptr : rows.field(static_cast<int>(target - targets.begin()));
    std::string value = given ? Quote(column.name, '"') : "NULL";
    if (!given || !given->type()->Equals(ToArrowType(column))) {
      const bool encodes =
          given && column.type == Type::kBinary && given->type()->id() == arrow::Type::STRING;
      value = TranslateCast("CAST", encodes ? Format("encode({})", value) : value, column);
    }
    columns.push_back(value + " AS " + Quote(column.name, '"'));
  }
  const std::string fitted = Format("(SELECT {} FROM {})", Join(columns, ", "), source);

  std::string order;
  for (const std::string& name : sort_columns)
    order += (order.empty() ? " ORDER BY " : ", ") + Quote(name, '"');
  auto result = Connection(database()).Run("SELECT * FROM " + fitted + order);
  const RowCheck check = CompileChecks(schema, constraints);
  for (const auto& batch : arrow::TableBatchReader(*result)) check(*Unwrap(batch));
  for (const Field& column : schema) {
    if (column.nullable || result->GetColumnByName(column.name)->null_count() == 0) continue;
    throw Failed("DELTA_NOT_NULL_CONSTRAINT_VIOLATED", "Column {} cannot be NULL.", column.name);
  }
  return result;
}

}  // namespace lakesweep
