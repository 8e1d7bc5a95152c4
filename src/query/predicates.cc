// QueryEngine's predicates. They are bound by `expr`, and only their subqueries run on DuckDB.

#include <algorithm>
#include <numeric>

#include <arrow/array/concatenate.h>
#include <arrow/builder.h>
#include <arrow/table.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "expr/binder.h"
#include "query/duckdb.h"
#include "query/query_engine.h"

namespace lakesweep {
namespace {

constexpr const char* kRowNumber = "_lakesweep_row";

void RequireUncollated(const Schema& columns) {
  for (const Field& column : columns) {
    RequireUncollated(column.children);
    if (!column.collated) continue;
    throw Refused("UNSUPPORTED_SQL",
                  "Column {} has a collation, or is a CHAR, UUID, TIME, interval or geometry, and "
                  "lakesweep compares only bytes.",
                  column.name);
  }
}

// DuckDB's messages are about the query as we translated it.
auto InOurWords(const auto& work) try { return work(); } catch (const Error& error) {
  if (dynamic_cast<const DuckDb::Failure*>(&error) == nullptr) throw;
  throw Error(error.kind(), error.error_class(),
              "A subquery or stored condition does not fit its tables. Check its names and types; "
              "run as a SELECT, it says more.");
}

// DuckDB rounds text to test it for equality with an integer, where Spark fails. It refuses to
// order the two, so a query with `<=` in place of each equality shows whether it has such a test.
Tokens WithOrderingsForEqualities(TokenSpan query) {
  Tokens tokens;
  for (Cursor in(query); !in.done();) {
    const bool is_in = in.Accept("NOT IN") || in.Accept("IN");
    if (!is_in && !in.Peek().IsAny({"=", "==", "!=", "<>", "<=>"})) {
      tokens.push_back(in.Take());
      continue;
    }
    if (!is_in) in.Take();
    tokens.append_range(Tokenize(is_in && in.Peek(1).starts_query() ? "<= ANY" : "<="));
    if (is_in && in.Peek().Is("(") && !in.Peek(1).starts_query()) {
      const auto items = SplitTokens(in.TakeBracketed(), ",");
      if (!items.empty()) tokens.append_range(items[0]);
    }
  }
  return tokens;
}

// What DuckDB would read in another way than Spark, as far as the tokens alone show it.
void RequireSameReading(TokenSpan query, const Schema& columns) {
  const auto has = [&](std::string_view symbol) {
    return std::ranges::any_of(query, [&](const Token& token) { return token.Is(symbol); });
  };
  if (has("~") || (has("|") && has("&")))
    throw Refused("UNSUPPORTED_SQL", "A subquery cannot use ~, or both | and &.");
  RequireUncollated(columns);
  for (size_t i = 1; i + 1 < query.size(); ++i) {
    const std::string_view text = Trim(query[i].text);
    if (query[i].kind != Token::Kind::kString || !text.contains('.') || !ParseNumber<double>(text))
      continue;
    // Beyond the comparison's symbol stands the column, if the other side is one.
    for (const size_t other : {i - 2, i + 2, i + 4, i - 3}) {
      const Field* column = other < query.size() && query[other].is_name()
                                ? FindField(columns, query[other].text)
                                : nullptr;
      if (column == nullptr || !IsInteger(column->type)) continue;
      throw Failed("DATATYPE_MISMATCH",
                   "{} holds whole numbers. Compare it with an unquoted number.", column->name);
    }
  }
}

}  // namespace

class QueryEngine::Subqueries final : public expr::SubqueryRunner {
 public:
  Subqueries(QueryEngine& engine, const Schema& schema, std::string alias)
      : engine_(engine), schema_(schema), alias_(std::move(alias)) {}

  std::shared_ptr<arrow::Table> RunOnce(TokenSpan query) override {
    return InOurWords([&]() -> std::shared_ptr<arrow::Table> {
      const auto [sql, check] = Translate(query);
      DuckDb::Connection connection(engine_.database());
      if (!connection.Resolves(sql)) return nullptr;
      RequireNoTextAsNumber(connection, check);
      return connection.Run(sql);
    });
  }

  PerRow PreparePerRow(TokenSpan expression) override {
    Schema columns = NamedColumns(expression, schema_);
    // Spark compares a FLOAT as a DOUBLE. Naming the columns also hides DuckDB's own `rowid`.
    std::string source = Format("FROM (SELECT {}", kRowNumber);
    for (const Field& column : columns) {
      source += Format(", {0}{1} AS {0}", Quote(column.name, '"'),
                       column.type == Type::kFloat ? "::DOUBLE" : "");
    }
    source += Format(" FROM {}) AS {} ORDER BY {}", kStreamTable, Quote(alias_, '"'), kRowNumber);
    const auto [sql, check] = InOurWords([&] { return Translate(expression); });
    const auto run = [&database = engine_.database(), sql = Format("SELECT ({}) {}", sql, source)](
                         const arrow::RecordBatch& rows, const std::string& first_check) {
      return InOurWords([&] {
        DuckDb::Connection connection(database);
        connection.Write(std::string(kStreamTable), *Numbered(rows),
                         DuckDb::Connection::Load::kCreatePrivate);
        auto result = connection.Run(sql);
        if (!first_check.empty()) RequireNoTextAsNumber(connection, first_check);
        return result;
      });
    };
    const auto none = Unwrap(arrow::RecordBatch::MakeEmpty(arrow::schema(ToArrowFields(columns))));
    const auto typed = run(*none, checks_ ? Format("SELECT ({}) {}", check, source) : "");
    return {std::move(columns), FromArrowField(*typed->field(0)),
            [run](const arrow::RecordBatch& rows) {
              return Unwrap(arrow::Concatenate(run(rows, "")->column(0)->chunks()));
            }};
  }

  // For text that was checked when it was stored.
  void SkipChecks() { checks_ = false; }

 private:
  // The query, and its twin for RequireNoTextAsNumber.
  std::pair<std::string, std::string> Translate(TokenSpan query) {
    Dialect dialect(engine_.now_, Dialect::Purpose::kDeciding);
    dialect.Declare(NamedColumns(query, schema_));
    const Tokens bound = engine_.LoadTables(query, dialect);
    if (checks_) RequireSameReading(query, dialect.declared());
    return {dialect.Translate(bound),
            checks_ ? dialect.Translate(WithOrderingsForEqualities(bound)) : ""};
  }

  static void RequireNoTextAsNumber(DuckDb::Connection& connection, const std::string& twin) try {
    connection.Run("DESCRIBE " + twin);
  } catch (const DuckDb::Failure& failure) {
    const std::string_view message = failure.what();
    if (!message.contains("Cannot compare values of type") || !message.contains("VARCHAR") ||
        !(message.contains("INT") || message.contains("DECIMAL")))
      return;
    throw Failed("DATATYPE_MISMATCH", "A subquery compares text with a number. Add a CAST.");
  }

  static std::shared_ptr<arrow::RecordBatch> Numbered(const arrow::RecordBatch& rows) {
    std::vector<int64_t> numbers(rows.num_rows());
    std::ranges::iota(numbers, 0);
    arrow::Int64Builder builder;
    Check(builder.AppendValues(numbers));
    return Unwrap(rows.AddColumn(0, kRowNumber, Unwrap(builder.Finish())));
  }

  QueryEngine& engine_;
  const Schema& schema_;
  std::string alias_;
  bool checks_ = true;
};

Predicate QueryEngine::Compile(TokenSpan where, const Schema& schema, const std::string& alias) {
  Subqueries subqueries(*this, schema, alias);
  Predicate predicate = expr::BindPredicate(expr::Parse(where), {schema, alias, now_, &subqueries});
  RequireUncollated(predicate.columns);
  return predicate;
}

Predicate QueryEngine::CompileHolds(std::span<const std::string> holds, const Schema& schema) {
  expr::Names names{schema, "target", now_};
  std::vector<Tokens> texts;
  expr::Syntax any{expr::Syntax::Kind::kOperator, "or"};
  for (const std::string& hold : holds) {
    const Tokens& tokens = texts.emplace_back(Tokenize(hold));
    try {
      expr::Syntax parsed = expr::Parse(tokens);
      expr::BindPredicate(parsed, names);
      any.args.push_back(std::move(parsed));
    } catch (const Error&) {
      // Release 0.1.0 stored some conditions that Spark refuses. They keep DuckDB's meaning.
      if (std::ranges::any_of(tokens, [](const Token& token) { return token.Is("select"); })) throw;
      any.args.push_back({.kind = expr::Syntax::Kind::kExternal, .tokens = tokens});
    }
  }
  Subqueries released(*this, schema, names.alias);
  released.SkipChecks();
  names.subqueries = &released;
  Predicate predicate = expr::BindPredicate(any, names);
  RequireUncollated(predicate.columns);
  return predicate;
}

QueryEngine::RowCheck QueryEngine::CompileChecks(const Schema& schema,
                                                 const std::vector<Constraint>& constraints) const {
  std::vector<std::pair<Constraint, Predicate>> checks;
  checks.reserve(constraints.size());
  for (const Constraint& constraint : constraints) {
    checks.emplace_back(constraint,
                        expr::BindPredicate(expr::Parse(Tokenize(constraint.expression)),
                                            {.columns = schema, .now = now_}));
  }
  return [checks = std::move(checks)](const arrow::RecordBatch& rows) {
    for (const auto& [constraint, predicate] : checks) {
      std::vector<int> columns;
      for (const Field& column : predicate.columns)
        columns.push_back(rows.schema()->GetFieldIndex(column.name));
      const auto passed =
          expr::SelectRows(predicate.condition, *Unwrap(rows.SelectColumns(columns)),
                           std::array{RowRange{0, rows.num_rows()}});
      if (std::ssize(passed) == rows.num_rows()) continue;
      throw Failed("DELTA_VIOLATE_CONSTRAINT_WITH_VALUES", "A row breaks the constraint {}: {}.",
                   constraint.name, constraint.expression);
    }
  };
}

}  // namespace lakesweep
