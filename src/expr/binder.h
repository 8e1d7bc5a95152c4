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
  Instant now;
  // Without one, subqueries are refused.
  SubqueryRunner* subqueries = nullptr;
};

// Resolves names, inserts Spark's casts, and runs uncorrelated subqueries. It throws for whatever
// it cannot give Spark's meaning.
Predicate BindPredicate(const Syntax& condition, const Names& names);
// For an expression that names no column. The result is a literal.
Expr BindConstant(const Syntax& value, Instant now);

}  // namespace lakesweep::expr
