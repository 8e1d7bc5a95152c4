#pragma once

#include <memory>
#include <string>

#include "base/time.h"
#include "expr/parser.h"
#include "expr/predicate.h"

namespace lakesweep::expr {

// Runs the parts of a predicate that read other tables.
class SubqueryRunner {
 public:
  struct PerRow {
    // Those of the predicate's table that it reads.
    Schema columns;
    Field type;
    ExternalQuery evaluate;
  };

  virtual ~SubqueryRunner() = default;
  // Null if the query cannot run alone, because it names a column of the predicate's table.
  virtual std::shared_ptr<arrow::Table> RunOnce(TokenSpan query) = 0;
  virtual PerRow PreparePerRow(TokenSpan expression) = 0;
};

// What the names in an expression mean.
struct Names {
  Schema columns;
  // May qualify a column, as in `t.id`.
  std::string alias;
  // Without one, the current time is refused.
  std::optional<Instant> now;
  // Without one, subqueries are refused.
  SubqueryRunner* subqueries = nullptr;
};

// Resolves names, inserts Spark's casts, and runs uncorrelated subqueries. It throws for whatever
// it cannot give Spark's meaning.
Expr Bind(const Syntax& expression, const Names& names);
Predicate BindPredicate(const Syntax& condition, const Names& names);

// Refuses these columns, or those that an expression over `schema` reads, if other engines do not
// compare their values as the bytes that we see.
void RequireUncollated(const Schema& columns);
void RequireUncollated(const Expr& expression, const Schema& schema);

}  // namespace lakesweep::expr
