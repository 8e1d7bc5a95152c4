#pragma once

#include <string_view>
#include <vector>

#include "expr/expr.h"

// Each of these makes a node from bound operands: it checks their types, inserts Spark's casts,
// and folds the node if it can.
namespace lakesweep::expr {

// Refuses a value that is not boolean. A number does not count as TRUE.
Expr AsCondition(Expr value);
Expr MakeTruth(bool truth);
// kAnd or kOr. Equalities of one column under OR become a set of keys.
Expr MakeLogical(Expr::Kind kind, std::vector<Expr> operands);
Expr MakeNot(Expr operand);
Expr MakeIsNull(Expr operand);

bool IsComparison(std::string_view symbol);
Expr MakeComparison(std::string_view symbol, std::vector<Expr> sides);
// The first operand is looked for among the others.
Expr MakeIn(std::vector<Expr> operands);
Expr MakeInSet(Expr value, const Field& key_type, std::vector<Datum> keys);

// As Expr::Kind::kCase has its arguments.
Expr MakeCase(std::vector<Expr> operands);
Expr MakeCoalesce(std::vector<Expr> operands);

// A struct's field, a map's value, or that field of each struct in an array.
Expr MakeMember(Expr parent, const std::string& name);
// The first of AllFunctions that has this name and takes these arguments.
Expr MakeCall(std::string_view name, std::vector<Expr> args);

}  // namespace lakesweep::expr
