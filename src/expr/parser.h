#pragma once

#include <string>
#include <vector>

#include "datafile/schema.h"
#include "expr/cursor.h"
#include "expr/datum.h"

namespace lakesweep::expr {

// An expression as it was written. It points into its tokens.
struct Syntax {
  enum class Kind : uint8_t {
    kLiteral,
    kName,
    kMember,    // `name` is the field of the one argument.
    kOperator,  // `name` is a symbol, or a keyword in lower case such as `between`.
    kCall,      // `name` is in lower case.
    kCast,      // `name` is `cast` or `try_cast`.
    kSubquery,  // Gives one value: EXISTS, or a query in brackets.
    kInQuery,   // `name` is `in` or `not in`.
    kExternal,  // Never parsed. The query engine is to evaluate `tokens` as they are.
  };

  Kind kind = Kind::kLiteral;
  std::string name;
  std::vector<Syntax> args;
  // Of a literal or a cast.
  Field type;
  Datum value;
  // Of a subquery: all that makes up the node, and for kInQuery also the query alone.
  TokenSpan tokens;
  TokenSpan query;
  int line = 0;
  int depth = 1;
};

// With Spark's grammar and precedence.
Syntax Parse(TokenSpan tokens);
// The tokens of the longest expression that comes next.
TokenSpan TakeExpression(Cursor& in);
// The columns that it names, each with the fields that follow it: `a.b` gives {a, b}.
std::vector<std::vector<std::string>> NamedPaths(const Syntax& expression);

}  // namespace lakesweep::expr
