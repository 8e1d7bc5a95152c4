// QueryEngine's predicates. They are bound by `expr`, and only their subqueries run on DuckDB.

#include <algorithm>
#include <numeric>
#include <ranges>

#include <arrow/array/concatenate.h>
#include <arrow/builder.h>
#include <arrow/table.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "expr/binder.h"
#include "expr/functions/java_regex.h"
#include "query/duckdb.h"
#include "query/query_engine.h"
#include "query/subquery_checks.h"

namespace lakesweep {
namespace {

constexpr const char* kRowNumber = "_lakesweep_row";

// DuckDB's messages are about the query as we translated it.
auto InOurWords(const auto& work) try { return work(); } catch (const Error& error) {
  if (dynamic_cast<const DuckDb::Failure*>(&error) == nullptr) throw;
  throw Error(error.kind(), error.error_class(),
              "A subquery or stored condition does not fit its tables. Check its names and types; "
              "run as a SELECT, it says more.");
}

// Release 0.1.0 ran holds on DuckDB, whose casts and functions differ from Spark's in corners. A
// hold that has any starts with this mark if it has Spark's meaning.
constexpr std::string_view kSparkMark = "/* Spark SQL */ ";

bool HasCallOrDivision(const expr::Syntax& node) {
  return (node.kind == expr::Syntax::Kind::kCall && node.name != "isnull") ||
         IsAmong(node.name, "try_cast /") || std::ranges::any_of(node.args, HasCallOrDivision);
}

// Whether both engines give it one meaning.
bool IsPlain(TokenSpan where, const expr::Names& names) try {
  const expr::Syntax parsed = expr::Parse(where);
  return !HasCallOrDivision(parsed) && !expr::MayFail(expr::BindPredicate(parsed, names).condition);
} catch (const Error&) {
  return false;
}

}  // namespace

class QueryEngine::Subqueries final : public expr::SubqueryRunner {
 public:
  Subqueries(QueryEngine& engine, const Schema& schema, std::string alias)
      : engine_(engine), schema_(schema), alias_(std::move(alias)) {}

  std::shared_ptr<arrow::Table> RunOnce(TokenSpan query) override {
    return InOurWords([&]() -> std::shared_ptr<arrow::Table> {
      const std::string sql = Translate(query);
      DuckDb::Connection connection(engine_.database());
      if (!connection.Resolves(sql)) return nullptr;
      RequireSameCasts(connection, sql);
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
    const std::string value = InOurWords([&] { return Translate(expression); });
    const auto run = [&database = engine_.database(),
                      sql = Format("SELECT ({}) AS subquery {}", value, source)](
                         const arrow::RecordBatch& rows, bool checks) {
      return InOurWords([&] {
        DuckDb::Connection connection(database);
        connection.Define(std::string(kStreamTable),
                          RowSource::Of(Unwrap(arrow::Table::FromRecordBatches({Numbered(rows)}))),
                          DuckDb::Connection::Load::kPrivateCopy);
        auto result = connection.Run(sql);
        if (checks) RequireSameCasts(connection, sql);
        return result;
      });
    };
    const auto none = Unwrap(arrow::RecordBatch::MakeEmpty(arrow::schema(ToArrowFields(columns))));
    const auto typed = run(*none, checks_);
    return {std::move(columns), FromArrowField(*typed->field(0)),
            [run](const arrow::RecordBatch& rows) {
              return Unwrap(arrow::Concatenate(run(rows, false)->column(0)->chunks()));
            }};
  }

  // For a hold that keeps DuckDB's meaning.
  void SkipChecks() { checks_ = false; }

 private:
  std::string Translate(TokenSpan query) {
    Dialect dialect(engine_.now_, Dialect::Purpose::kDeciding);
    Tokens bound = engine_.LoadTables(query, dialect, Reading::kAtOnce);
    const Schema inner = dialect.declared();
    dialect.Declare(NamedColumns(query, schema_));
    if (checks_) {
      expr::RequireUncollated(dialect.declared());
      RequireSameReading(query, inner, schema_);
      for (auto [verb, pattern] : bound | std::views::pairwise) {
        if (verb.IsAny({"rlike", "regexp"})) pattern.text = expr::FromJavaRegex(pattern.text);
      }
    }
    return dialect.Translate(bound);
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
  expr::RequireUncollated(predicate.columns);
  return predicate;
}

std::string QueryEngine::StoredHold(TokenSpan where, const Schema& schema) {
  // A hold must mean the same from an empty home.
  if (std::ranges::any_of(where, [](const Token& token) { return token.Is("select"); }))
    throw Refused("UNSUPPORTED_SQL", "A hold takes no subquery. List its values.");
  Compile(where, schema, "target");
  return Format("{}{}", IsPlain(where, {schema, "target", now_}) ? "" : kSparkMark, ToSql(where));
}

Predicate QueryEngine::CompileHolds(std::span<const std::string> holds, const Schema& schema) {
  expr::Names names{schema, "target", now_};
  Subqueries released(*this, schema, names.alias);
  released.SkipChecks();
  const auto runs_on_duckdb = [&](TokenSpan tokens) {
    try {
      return std::ranges::none_of(tokens, [](const Token& token) { return token.Is("select"); }) &&
             released.PreparePerRow(tokens).evaluate != nullptr;
    } catch (const Error&) {
      return false;  // Then another engine set the property.
    }
  };
  std::vector<Tokens> texts;
  expr::Syntax any{expr::Syntax::Kind::kOperator, "or"};
  for (const std::string& hold : holds) {
    const Tokens& tokens = texts.emplace_back(Tokenize(hold));
    if (!hold.starts_with(kSparkMark) && !IsPlain(tokens, names) && runs_on_duckdb(tokens)) {
      any.args.push_back({.kind = expr::Syntax::Kind::kExternal, .tokens = tokens});
      continue;
    }
    expr::BindPredicate(any.args.emplace_back(expr::Parse(tokens)), names);
  }
  names.subqueries = &released;
  Predicate predicate = expr::BindPredicate(any, names);
  expr::RequireUncollated(predicate.columns);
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
