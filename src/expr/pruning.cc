// Works out what an expression can be over some rows from the bounds of their columns.

#include "expr/casts.h"
#include "expr/functions/function.h"
#include "expr/key_set.h"
#include "expr/predicate.h"

namespace lakesweep {
namespace expr {
namespace {

// The values that an expression may have. A NULL end is open.
struct Range {
  static Range Of(const Datum& value) { return {value, value, value.is_null(), !value.is_null()}; }

  Datum min;
  Datum max;
  bool may_be_null = true;
  bool may_have_values = true;
};

// Which of SQL's three truth values some row may give.
struct Outcomes {
  bool may_be_true = true;
  bool may_be_false = true;
  bool may_be_null = true;
};

Outcomes Not(Outcomes of) { return {of.may_be_false, of.may_be_true, of.may_be_null}; }

Outcomes And(Outcomes a, Outcomes b) {
  return {a.may_be_true && b.may_be_true, a.may_be_false || b.may_be_false,
          (a.may_be_null && (b.may_be_true || b.may_be_null)) || (b.may_be_null && a.may_be_true)};
}

Outcomes Compare(size_t orders, const Range& left, const Range& right) {
  if (!left.may_have_values || !right.may_have_values) return {false, false, true};
  const auto order = [](const Datum& min, const Datum& max) {
    return min.is_null() || max.is_null() ? std::weak_ordering::less : min <=> max;
  };
  const auto up = order(left.min, right.max);
  const auto down = order(right.min, left.max);
  const size_t possible =
      (up < 0 ? kLess : 0) | (down < 0 ? kGreater : 0) | (up <= 0 && down <= 0 ? kEqual : 0);
  return {(possible & orders) != 0, (possible & ~orders) != 0,
          left.may_be_null || right.may_be_null};
}

Outcomes LookUp(const Range& range, const KeySet& keys) {
  if (keys.keys().empty()) return {false, true, false};
  if (!range.may_have_values) return {false, false, true};
  const bool may_hit = keys.Overlaps(range.min, range.max);
  const bool may_miss = !may_hit || range.min.is_null() || range.min != range.max;
  return {may_hit, may_miss && !keys.has_null(),
          range.may_be_null || (may_miss && keys.has_null())};
}

class Pruner {
 public:
  Pruner(const Schema& columns, std::span<const Bounds> bounds)
      : columns_(columns), bounds_(bounds) {}

  Outcomes Decide(const Expr& node) const {
    switch (node.kind) {
      case Expr::Kind::kNot:
        return Not(Decide(node.args[0]));
      case Expr::Kind::kAnd:
      case Expr::Kind::kOr: {
        // De Morgan's laws hold for three truth values too.
        const auto flip = [&](Outcomes of) { return node.kind == Expr::Kind::kOr ? Not(of) : of; };
        Outcomes all{true, false, false};
        for (const Expr& operand : node.args) all = And(all, flip(Decide(operand)));
        return flip(all);
      }
      case Expr::Kind::kIsNull: {
        const Range range = RangeOf(node.args[0]);
        return {range.may_be_null, range.may_have_values, false};
      }
      case Expr::Kind::kCompare:
        return Compare(node.index, RangeOf(node.args[0]), RangeOf(node.args[1]));
      case Expr::Kind::kInSet:
        return LookUp(RangeOf(node.args[0]), *node.keys);
      default:
        return Compare(kEqual, RangeOf(node), Range::Of(Datum::Of(true)));
    }
  }

 private:
  Range RangeOfColumn(size_t index) const {
    const Bounds& bounds = bounds_[index];
    Range range{.may_be_null = bounds.may_have_nulls, .may_have_values = bounds.may_have_values};
    // Writers leave NaN out of the bounds of floating-point columns.
    const Type type = columns_[index].type;
    if (bounds.is_exact || (IsOrdered(type) && type != Type::kFloat && type != Type::kDouble)) {
      range.min = Datum::Of(bounds.min);
      range.max = Datum::Of(bounds.max);
    }
    return range;
  }

  // Whether it has one value in all the rows, as an expression of partition columns has.
  bool IsConstant(const Expr& node) const {
    if (node.kind == Expr::Kind::kColumn) return bounds_[node.index].is_exact;
    return node.kind != Expr::Kind::kExternal &&
           std::ranges::all_of(node.args, [&](const Expr& arg) { return IsConstant(arg); });
  }

  Range RangeOf(const Expr& node) const try {
    if (node.is_literal()) return Range::Of(node.value);
    if (node.kind == Expr::Kind::kColumn) return RangeOfColumn(node.index);
    if (IsConstant(node)) {
      std::vector<Datum> row;
      row.reserve(bounds_.size());
      for (const Bounds& column : bounds_) row.push_back(Datum::Of(column.min));
      return Range::Of(Evaluate(node, row));
    }
    if (node.kind == Expr::Kind::kCast && KeepsOrder(node.args[0].type, node.type))
      return MapEnds(node, 0);
    if (node.kind != Expr::Kind::kCall) return {};
    const auto rising = AllFunctions()[node.index].rises_with;
    return rising ? MapEnds(node, *rising) : Range();
  } catch (const EvaluationError&) {
    // Reading the rows will tell whether one of them really fails.
    return {};
  }

  // For a node whose value never falls as its argument `rising` grows.
  Range MapEnds(const Expr& node, size_t rising) const {
    Expr probe{.kind = node.kind, .type = node.type, .index = node.index};
    for (const Expr& arg : node.args) {
      const bool varies = &arg == &node.args[rising];
      if (!varies && (!arg.is_literal() || arg.value.is_null())) return {};
      probe.args.push_back(Expr::Literal(arg.type, arg.value));
    }
    Range range = RangeOf(node.args[rising]);
    for (Datum* end : {&range.min, &range.max}) {
      probe.args[rising].value = *end;
      *end = Evaluate(probe, {});
    }
    return range;
  }

  const Schema& columns_;
  std::span<const Bounds> bounds_;
};

}  // namespace
}  // namespace expr

Match Predicate::Judge(std::span<const Bounds> bounds) const {
  for (const Bounds& column : bounds) {
    // Statistics that contradict themselves prove nothing.
    if (column.min && column.max && *column.min > *column.max) return Match::kSome;
  }
  const expr::Outcomes outcomes = expr::Pruner(columns, bounds).Decide(condition);
  if (!outcomes.may_be_true) return Match::kNone;
  return outcomes.may_be_false || outcomes.may_be_null ? Match::kSome : Match::kAll;
}

}  // namespace lakesweep
