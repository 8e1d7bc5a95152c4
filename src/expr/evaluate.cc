// Any expression is evaluated a row at a time. AND, OR, NOT and tests of plain columns are
// evaluated a batch at a time.

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <map>
#include <ranges>
#include <utility>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "expr/casts.h"
#include "expr/expr.h"
#include "expr/functions/function.h"
#include "expr/key_set.h"

namespace lakesweep::expr {
namespace {

using Kind = Expr::Kind;
using Rows = std::vector<int64_t>;

class Evaluator {
 public:
  explicit Evaluator(std::span<const Datum> constants) : constants_(constants) {}
  explicit Evaluator(const arrow::RecordBatch& batch) : batch_(&batch), columns_(batch.columns()) {}

  // Those of `rows` for which `expr` is `wanted`. A later operand of AND or OR sees only the rows
  // that the earlier ones leave open, so that they can guard it against values it would fail on.
  Rows Filter(const Expr& expr, bool wanted, const auto& rows) {
    if (expr.kind == Kind::kNot) return Filter(expr.args[0], !wanted, rows);
    if (expr.kind == Kind::kAnd || expr.kind == Kind::kOr) {
      const bool needs_all = (expr.kind == Kind::kAnd) == wanted;
      Rows found = Filter(expr.args[0], wanted, rows);
      for (const Expr& operand : expr.args | std::views::drop(1)) {
        if (needs_all) {
          found = Filter(operand, wanted, found);
          continue;
        }
        Rows open;
        std::ranges::set_difference(rows, found, std::back_inserter(open));
        const ptrdiff_t earlier = std::ssize(found);
        found.append_range(Filter(operand, wanted, open));
        std::ranges::inplace_merge(found, found.begin() + earlier);
      }
      return found;
    }
    if (auto found = FilterColumn(expr, wanted, rows)) return *std::move(found);
    return Keep(rows, [&](int64_t row) {
      const Datum truth = RunAt(expr, row);
      return !truth.is_null() && truth.is_true() == wanted;
    });
  }

  Datum RunAt(const Expr& expr, int64_t row) {
    row_ = row;
    return Run(expr);
  }

  Datum Run(const Expr& expr) {
    const auto& args = expr.args;
    switch (expr.kind) {
      case Kind::kLiteral:
        return expr.value;
      case Kind::kColumn:
      case Kind::kMember:
        return Read(expr);
      case Kind::kAnd:
      case Kind::kOr:
        return Connect(args, /*decisive=*/expr.kind == Kind::kOr);
      case Kind::kNot: {
        const Datum truth = Run(args[0]);
        return truth.is_null() ? truth : Datum::Of(!truth.is_true());
      }
      case Kind::kCompare: {
        const Datum left = Run(args[0]);
        const Datum right = left.is_null() ? left : Run(args[1]);
        return right.is_null() ? right : Datum::Of((ToBit(left <=> right) & expr.index) != 0);
      }
      case Kind::kIsNull:
        return Datum::Of(Run(args[0]).is_null());
      case Kind::kInSet: {
        const Datum key = Run(args[0]);
        if (!key.is_null() && expr.keys->contains(key)) return Datum::Of(true);
        const bool is_unknown = key.is_null() ? !expr.keys->keys().empty() : expr.keys->has_null();
        return is_unknown ? Datum() : Datum::Of(false);
      }
      case Kind::kCast:
      case Kind::kTryCast:
        return Convert(expr);
      case Kind::kTry:
        return Try(expr);
      case Kind::kCase:
        for (size_t i = 0; i + 1 < args.size(); i += 2) {
          if (Run(args[i]).is_true()) return Run(args[i + 1]);
        }
        return Run(args.back());
      case Kind::kCoalesce:
        for (const Expr& arg : args) {
          if (Datum value = Run(arg); !value.is_null()) return value;
        }
        return {};
      case Kind::kCall:
        return Apply(expr);
      case Kind::kExternal:
        return DatumAt(Ask(expr), row_);
    }
    std::unreachable();
  }

 private:
  static Rows Keep(const auto& rows, const auto& test) {
    Rows kept;
    for (const int64_t row : rows) {
      if (test(row)) kept.push_back(row);
    }
    return kept;
  }

  // For a column that is tested for NULL, compared with a literal or looked up in a set. Nothing
  // for other tests.
  std::optional<Rows> FilterColumn(const Expr& expr, bool wanted, const auto& rows) const {
    if (expr.kind == Kind::kIsNull && expr.args[0].kind == Kind::kColumn) {
      const arrow::Array& column = *columns_[expr.args[0].index];
      return Keep(rows, [&](int64_t row) { return column.IsNull(row) == wanted; });
    }
    const bool compares =
        expr.kind == Kind::kCompare && expr.args[1].is_literal() && !expr.args[1].value.is_null();
    const bool looks_up = expr.kind == Kind::kInSet && !expr.keys->keys().empty() &&
                          (wanted || !expr.keys->has_null());
    if ((!compares && !looks_up) || expr.args[0].kind != Kind::kColumn) return std::nullopt;

    const arrow::Array& column = *columns_[expr.args[0].index];
    const auto scan = [&](const auto& value_at) {
      if (looks_up) {
        return Keep(rows, [&](int64_t row) {
          return expr.keys->contains(value_at(row)) == wanted && column.IsValid(row);
        });
      }
      using Key = decltype(value_at(0));
      using Held = std::conditional_t<std::is_integral_v<Key>, int64_t, std::string>;
      const Key literal = std::get<Held>(expr.args[1].value.held);
      const size_t orders = wanted ? expr.index : ~expr.index;
      return Keep(rows, [&, literal, orders](int64_t row) {
        return (ToBit(value_at(row) <=> literal) & orders) != 0 && column.IsValid(row);
      });
    };
    const auto scan_numbers = [&]<typename Stored>(Stored /*tag*/) {
      const auto* values = column.data()->GetValues<Stored>(1);
      return scan([values](int64_t row) { return int64_t{values[row]}; });
    };
    switch (column.type_id()) {
      case arrow::Type::INT32:
      case arrow::Type::DATE32:
        return scan_numbers(int32_t{0});
      case arrow::Type::INT64:
      case arrow::Type::TIMESTAMP:
        return scan_numbers(int64_t{0});
      case arrow::Type::STRING:
        return scan([&](int64_t row) {
          return static_cast<const arrow::StringArray&>(column).GetView(row);
        });
      default:
        return std::nullopt;
    }
  }

  // The array of a column path, without decoding the structs on the way. Null if one is NULL.
  const arrow::Array* Locate(const Expr& path) const {
    if (path.kind == Kind::kColumn) return columns_[path.index].get();
    const auto* parent = static_cast<const arrow::StructArray*>(Locate(path.args[0]));
    if (parent == nullptr || parent->IsNull(row_)) return nullptr;
    return parent->field(static_cast<int>(path.index)).get();
  }

  Datum Read(const Expr& expr) {
    if (batch_ != nullptr && IsColumnPath(expr)) {
      const arrow::Array* array = Locate(expr);
      return array == nullptr ? Datum() : DatumAt(*array, row_);
    }
    if (expr.kind == Kind::kColumn) return constants_[expr.index];
    const Datum parent = Run(expr.args[0]);
    return parent.is_null() ? parent : parent.items()[expr.index];
  }

  Datum Connect(const std::vector<Expr>& operands, bool decisive) {
    bool is_unknown = false;
    for (const Expr& operand : operands) {
      const Datum truth = Run(operand);
      if (!truth.is_null() && truth.is_true() == decisive) return Datum::Of(decisive);
      is_unknown = is_unknown || truth.is_null();
    }
    return is_unknown ? Datum() : Datum::Of(!decisive);
  }

  Datum Convert(const Expr& cast) {
    const Datum value = Run(cast.args[0]);
    const bool is_try = cast.kind == Kind::kTryCast;
    if (!is_try && failures_ == nullptr) return Cast(value, cast.args[0].type, cast.type);
    auto result = TryCast(value, cast.args[0].type, cast.type);
    if (!result && failures_ != nullptr) (is_try ? failures_->tolerated : failures_->fatal) = true;
    if (!result && is_try && !cast.type.children.empty())
      return CastOrNull(value, cast.args[0].type, cast.type);
    return std::move(result).value_or(Datum());
  }

  Datum Try(const Expr& node) {
    Failures failures;
    Failures* const outer = std::exchange(failures_, &failures);
    Datum value;
    try {
      value = Run(node.args[0]);
    } catch (const EvaluationError&) {
      failures.fatal = true;
    }
    failures_ = outer;
    if (node.index == kValueOrNull) return failures.fatal ? Datum() : std::move(value);
    return Datum::Of(failures.fatal || (failures.tolerated && value.is_null()));
  }

  Datum Apply(const Expr& call) {
    const Function& function = AllFunctions()[call.index];
    boost::container::small_vector<Datum, 3> values;
    for (const Expr& arg : call.args) {
      if (values.emplace_back(Run(arg)).is_null() && !function.takes_nulls) return {};
    }
    return function.apply({call, {values.data(), values.size()}, failures_});
  }

  const arrow::Array& Ask(const Expr& expr) try {
    auto& answer = answers_[&expr];
    if (!answer) answer = (*expr.external)(*batch_);
    return *answer;
  } catch (const Error& error) {
    throw EvaluationError(error);
  }

  std::span<const Datum> constants_;
  const arrow::RecordBatch* batch_ = nullptr;
  arrow::ArrayVector columns_;
  int64_t row_ = 0;
  // Set below a kTry node.
  Failures* failures_ = nullptr;
  std::map<const Expr*, std::shared_ptr<arrow::Array>> answers_;
};

}  // namespace

bool MayFail(const Expr& expr) {
  return expr.kind == Kind::kCast || expr.kind == Kind::kTryCast || expr.kind == Kind::kCall ||
         expr.kind == Kind::kExternal ||
         (expr.kind != Kind::kTry && std::ranges::any_of(expr.args, MayFail));
}

bool IsColumnPath(const Expr& expr) {
  return expr.kind == Kind::kColumn || (expr.kind == Kind::kMember && IsColumnPath(expr.args[0]));
}

std::vector<const Field*> FieldsOnPath(const Expr& path, const Schema& columns) {
  if (path.kind == Kind::kColumn) return {&columns[path.index]};
  std::vector<const Field*> fields = FieldsOnPath(path.args[0], columns);
  fields.push_back(&fields.back()->children[path.index]);
  return fields;
}

Datum Evaluate(const Expr& expr, std::span<const Datum> columns) {
  return Evaluator(columns).Run(expr);
}

std::vector<int64_t> SelectRows(const Expr& condition, const arrow::RecordBatch& batch,
                                std::span<const RowRange> ranges) {
  const auto rows_of = [](RowRange range) { return std::views::iota(range.begin, range.end); };
  if (ranges.size() == 1) return Evaluator(batch).Filter(condition, true, rows_of(ranges[0]));
  Rows rows;
  for (const RowRange range : ranges) rows.append_range(rows_of(range));
  return Evaluator(batch).Filter(condition, true, rows);
}

void VisitValues(const Expr& expr, const arrow::RecordBatch& batch,
                 std::span<const RowRange> ranges, const std::function<void(Datum)>& visit) {
  Evaluator evaluator(batch);
  for (const RowRange range : ranges) {
    for (int64_t row = range.begin; row < range.end; ++row) visit(evaluator.RunAt(expr, row));
  }
}

Expr Fold(Expr expr) {
  if (expr.is_literal() || expr.kind == Kind::kColumn || expr.kind == Kind::kExternal ||
      !std::ranges::all_of(expr.args, &Expr::is_literal))
    return expr;
  return {.type = expr.type, .value = Evaluate(expr, {}), .is_folded = true};
}

}  // namespace lakesweep::expr
