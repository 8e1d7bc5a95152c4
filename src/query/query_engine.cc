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

Schema WantedColumns(TokenSpan query, const Schema& all) {
  Schema columns = NeedsAllColumns(query) ? all : NamedColumns(query, all);
  // Rows can only be counted in a column. No file has this one, so nothing is decoded.
  if (columns.empty()) columns.push_back(Field::Of("_lakesweep_row", Type::kBoolean));
  return columns;
}

// DuckDB compares these with a literal in another way than Spark and our statistics do.
bool HasOwnComparison(const Field& field) {
  return field.type == Type::kFloat || field.type == Type::kDouble || field.collated ||
         std::ranges::any_of(field.children, HasOwnComparison);
}

// The parts of the table's WHERE that we can judge by statistics. DuckDB still applies all of it.
Predicate FilterOf(const TableUse& use, const Schema& schema, Instant now) try {
  if (use.from_condition.empty()) return Predicate::Always();
  Cursor in(use.from_condition);
  expr::Syntax all = expr::Parse(expr::TakeExpression(in));
  // Otherwise the condition goes on in a form that we do not know.
  if (!in.done() && !EndsFromClause(in.Peek())) return Predicate::Always();
  if (all.kind != expr::Syntax::Kind::kOperator || all.name != "and")
    all = {expr::Syntax::Kind::kOperator, "and", {all}};
  const expr::Names names{schema, use.alias, now};
  std::erase_if(all.args, [&](const expr::Syntax& part) {
    try {
      return std::ranges::any_of(expr::BindPredicate(part, names).columns, HasOwnComparison);
    } catch (const Error&) {
      return true;
    }
  });
  return all.args.empty() ? Predicate::Always()
                          : expr::BindPredicate(all.args.size() == 1 ? all.args[0] : all, names);
} catch (const Error&) {
  return Predicate::Always();
}

// What a query reads of a stored table.
struct StoredRows {
  Batches Read(size_t index) const {
    const FileScanTask& scan = files[index].scan;
    try {
      const DataFile file(store, *layout, scan);
      for (int group = 0; group < file.parquet().group_count(); ++group) {
        if (filter.JudgeBy([&](auto path) { return file.GroupBounds(group, path); }) ==
            Match::kNone)
          continue;
        for (const auto& batch : file.StreamLive(group, columns)) co_yield batch;
      }
    } catch (const std::exception&) {
      const Error error = FileError(scan.location);
      if (error.kind() != ErrorKind::kNotFound || earlier_version.empty()) throw Error(error);
      throw Failed("DELTA_VERSION_VACUUMED", "{} has been vacuumed. {}", earlier_version,
                   error.what());
    }
  }

  ObjectStore& store;
  std::shared_ptr<const FileLayout> layout;
  Schema columns;
  Predicate filter;
  std::vector<LiveFile> files;
  // Names the version, unless it is the newest.
  std::string earlier_version;
};

}  // namespace

QueryEngine::QueryEngine(Catalog& catalog, ObjectStore& store, Instant now, int threads,
                         const StopFlag& stop)
    : catalog_(catalog), store_(store), now_(now), threads_(threads), stop_(stop) {}

QueryEngine::~QueryEngine() = default;

DuckDb& QueryEngine::database() {
  std::call_once(started_, [&] {
    database_ = std::make_unique<DuckDb>(
        threads_, stop_, require_readable_ ? std::optional(kGuestLimits) : std::nullopt);
    Connection(*database_).Execute(std::string(FunctionDefinitions()));
  });
  return *database_;
}

std::string QueryEngine::Load(RowSource source, Reading reading) {
  std::string name = Format("_lakesweep_table_{}", ++tables_);
  Connection(database())
      .Define(name, std::move(source),
              reading == Reading::kStreamed ? Connection::Load::kStream : Connection::Load::kCopy);
  return name;
}

RowSource QueryEngine::OpenStored(const TableUse& use, TokenSpan query, Dialect& dialect) {
  if (require_readable_) require_readable_(use.table);
  auto table = catalog_.Open(use.table);
  const int64_t newest = table->info().version;
  if (use.as_of) table = table->Travel(Evaluate(*use.as_of));
  const TableInfo& info = table->info();
  const auto rows =
      std::make_shared<StoredRows>(store_, info.layout, WantedColumns(query, info.layout->schema),
                                   FilterOf(use, info.layout->schema, now_));
  rows->files = table->SelectFiles({.predicate = &rows->filter});
  if (info.version != newest)
    rows->earlier_version = Format("Version {} of {}", info.version, use.table.ToString());
  dialect.Declare(rows->columns);
  return {arrow::schema(ToArrowFields(rows->columns)), rows->files.size(),
          [rows](size_t file) { return rows->Read(file); }, /*is_thread_safe=*/true};
}

Tokens QueryEngine::LoadTables(TokenSpan query, Dialect& dialect, Reading reading) {
  if (require_readable_) RequireHarmless(query);
  const auto load_other = [&](RowSource source) {
    for (const auto& field : source.schema->fields()) dialect.Declare({FromArrowField(*field)});
    return Load(std::move(source), reading);
  };
  const auto bind = [&](const TableUse& use) {
    const std::vector<std::string>& name = use.table.name;
    if (name.size() == 1 && name[0] == kStreamTable) return name[0];
    const auto view = views_.find(Lower(Join(name, ".")));
    if (view == views_.end()) return Load(OpenStored(use, query, dialect), reading);
    if (use.as_of) throw BadUsage("UNSUPPORTED_SQL", "A system table has no earlier versions.");
    const Schema& columns = view->second.columns;
    return load_other(
        view->second.open(WantedColumns(query, columns), FilterOf(use, columns, now_)));
  };
  const auto bind_function = [&](const Token& name,
                                 TokenSpan arguments) -> std::optional<std::string> {
    const auto function = functions_.find(Lower(name.text));
    if (function == functions_.end()) return std::nullopt;
    return load_other(RowSource::Of(function->second(arguments)));
  };
  return BindTables(query, bind, bind_function);
}

std::shared_ptr<arrow::Table> QueryEngine::Run(TokenSpan query) {
  Dialect dialect(now_, Purpose::kReading);
  return Connection(database())
      .Run(dialect.Translate(LoadTables(query, dialect, Reading::kStreamed)));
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
          sql = dialect.Translate(LoadTables(query, dialect, Reading::kAtOnce))](
             const arrow::RecordBatch& rows) {
    Connection connection(database);
    connection.Define(std::string(kStreamTable),
                      RowSource::Of(Unwrap(arrow::Table::FromRecordBatches({rows.Slice(0)}))),
                      Connection::Load::kPrivateCopy);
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
  const std::string source =
      Load(RowSource::Of(Unwrap(rows.RenameColumns(targets))), Reading::kStreamed);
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
