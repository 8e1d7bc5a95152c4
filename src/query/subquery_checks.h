#pragma once

#include <string>

#include "datafile/schema.h"
#include "expr/tokens.h"
#include "query/duckdb.h"

// A predicate's subqueries run on DuckDB. These refuse those that it would read in another way than
// Spark.
namespace lakesweep {

// `inner` has the columns of the query's own tables, and `outer` those of the predicate's table.
void RequireSameReading(TokenSpan query, const Schema& inner, const Schema& outer);
// Looks at the casts that DuckDB adds to `sql`, which is a translated query. It is not run.
void RequireSameCasts(DuckDb::Connection& connection, const std::string& sql);

}  // namespace lakesweep
