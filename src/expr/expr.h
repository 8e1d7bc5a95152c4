#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "datafile/position_set.h"
#include "datafile/schema.h"
#include "expr/datum.h"

namespace lakesweep::expr {

class KeySet;

// Gives one value for each row of a batch, by SQL that only the query engine can run.
using ExternalQuery = std::function<std::shared_ptr<arrow::Array>(const arrow::RecordBatch&)>;

// The orders of its two sides for which a comparison is TRUE, as bits.
inline constexpr size_t kLess = 1, kEqual = 2, kGreater = 4;
inline size_t ToBit(std::weak_ordering order) {
  return size_t{1} << (static_cast<int>(order >= 0) + static_cast<int>(order > 0));
}

// What Expr::Kind::kTry tells of its argument, whose failure on a value then ends nothing.
enum TryResult : uint8_t {
  kValueOrNull,
  // Whether it fails, or is NULL because a `try_` function in it met a value that does not parse.
  kWhetherFails,
  // The same, but rows are taken to be sound if the least and the greatest of them are.
  kWhetherSeenToFail,
};

// A node of a bound expression. Its names are resolved, its casts are explicit, and the parts that
// need no row are folded into literals.
struct Expr {
  enum class Kind : uint8_t {
    kLiteral,
    kColumn,  // `index` is its place in the table's schema, or in a Projection's columns.
    kMember,  // `index` is its place in the struct.
    kAnd,
    kOr,
    kNot,
    kCompare,  // `index` has the bits above.
    kIsNull,
    kInSet,
    kCast,
    kTryCast,
    kTry,   // `index` is a TryResult.
    kCase,  // Each condition is followed by its result. The last argument is the ELSE.
    kCoalesce,
    kCall,  // `index` is its place in AllFunctions.
    kExternal,
  };

  static Expr Literal(Field type, Datum value) {
    return {.type = std::move(type), .value = std::move(value)};
  }
  bool is_literal() const { return kind == Kind::kLiteral; }

  Kind kind = Kind::kLiteral;
  Field type;
  std::vector<Expr> args;
  size_t index = 0;
  Datum value;
  // A literal that was computed. Spark gives a written integer fewer digits as a decimal.
  bool is_folded = false;
  std::shared_ptr<const KeySet> keys;
  std::shared_ptr<const ExternalQuery> external;
};

// An initializer list would copy whole subtrees.
template <typename Node, typename... More>
std::vector<Node> MoveAll(Node first, More... more) {
  std::vector<Node> nodes;
  nodes.push_back(std::move(first));
  (nodes.push_back(std::move(more)), ...);
  return nodes;
}

// Whether some value could make it throw.
bool MayFail(const Expr& expr);
// Whether it is a column, or a field that is reached from one through structs.
bool IsColumnPath(const Expr& expr);
// The fields of such a path, from its column down. They belong to `columns`.
std::vector<const Field*> FieldsOnPath(const Expr& path, const Schema& columns);

// These throw EvaluationError for a value that an operation cannot take. They are thread-safe.

// With `columns` as the one row's values. It must have no kExternal node.
Datum Evaluate(const Expr& expr, std::span<const Datum> columns);
// The rows in `ranges` for which `condition` is TRUE. `batch` has the predicate's columns.
std::vector<int64_t> SelectRows(const Expr& condition, const arrow::RecordBatch& batch,
                                std::span<const RowRange> ranges);
// Visits the value of `expr` for each of those rows.
void VisitValues(const Expr& expr, const arrow::RecordBatch& batch,
                 std::span<const RowRange> ranges, const std::function<void(Datum)>& visit);
// `expr` as a literal if all its arguments are literals, and else as it is.
Expr Fold(Expr expr);

}  // namespace lakesweep::expr
