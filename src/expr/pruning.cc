// Works out what an expression can be over some rows from the bounds of their columns.

#include "base/text.h"
#include "expr/casts.h"
#include "expr/functions/function.h"
#include "expr/key_set.h"
#include "expr/predicate.h"
#include "expr/time_pattern.h"

namespace lakesweep {
namespace expr {
namespace {

// The rows on which an expression may fail, in rising order.
enum class Failing : uint8_t { kNone, kNeitherLeastNorGreatest, kAny };

// The values that an expression may have. A NULL end is open.
struct Range {
  static Range Of(const Datum& value) {
    return {value, value, value.is_null(), !value.is_null(), Failing::kNone};
  }

  Datum min;
  Datum max;
  bool may_be_null = true;
  bool may_have_values = true;
  Failing failing = Failing::kAny;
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
  Pruner(const Schema& columns, const BoundsSource& source) : columns_(columns), source_(source) {
    bounds_.reserve(columns.size());
    for (const Field& column : columns) bounds_.push_back(source(std::array{&column}));
  }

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
  static Range ToRange(const Bounds& bounds, Type type) {
    // Statistics that contradict themselves prove nothing.
    if (bounds.min && bounds.max && *bounds.min > *bounds.max) return {.failing = Failing::kNone};
    Range range{{}, {}, bounds.may_have_nulls, bounds.may_have_values, Failing::kNone};
    // Writers leave NaN out of the bounds of floating-point columns.
    if (bounds.is_exact || (IsOrdered(type) && !IsReal(type))) {
      range.min = Datum::Of(bounds.min);
      range.max = Datum::Of(bounds.max);
    }
    return range;
  }

  Range RangeOfField(const Expr& node) const {
    const std::vector<const Field*> path = FieldsOnPath(node, columns_);
    Range range = ToRange(source_(path), path.back()->type);
    // Writers differ on whether a NULL struct counts as a NULL of its fields.
    range.may_be_null = true;
    return range;
  }

  // Whether it has one value in all the rows, as an expression of partition columns has.
  bool IsConstant(const Expr& node) const {
    if (node.kind == Expr::Kind::kColumn) return bounds_[node.index].is_exact;
    return node.kind != Expr::Kind::kExternal &&
           std::ranges::all_of(node.args, [&](const Expr& arg) { return IsConstant(arg); });
  }

  // `in_try`: a row that it fails on gives NULL.
  Range RangeOf(const Expr& node, bool in_try = false) const try {
    if (node.is_literal()) return Range::Of(node.value);
    if (node.kind == Expr::Kind::kColumn)
      return ToRange(bounds_[node.index], columns_[node.index].type);
    if (IsConstant(node)) return RangeOfConstant(node, in_try);
    if (IsColumnPath(node)) return RangeOfField(node);
    if (node.kind >= Expr::Kind::kAnd && node.kind <= Expr::Kind::kInSet) {
      const Outcomes truth = Decide(node);
      return {Datum::Of(!truth.may_be_false), Datum::Of(truth.may_be_true), truth.may_be_null,
              truth.may_be_true || truth.may_be_false};
    }
    if (node.kind == Expr::Kind::kTry) return RangeOfTry(node);
    if (node.kind == Expr::Kind::kCoalesce) return RangeOfFirst(node.args, in_try);
    if (node.kind == Expr::Kind::kCast && KeepsOrder(node.args[0].type, node.type))
      return MapEnds(node, 0, RangeOf(node.args[0], in_try));
    if (node.kind != Expr::Kind::kCall) return {};
    const Function& function = AllFunctions()[node.index];
    if (function.parses_time && in_try) return RangeOfParsed(node);
    const auto rising = function.rises_with;
    return rising ? MapEnds(node, *rising, RangeOf(node.args[*rising], in_try)) : Range();
  } catch (const EvaluationError&) {
    // Reading the rows will tell whether one of them really fails.
    return {};
  }

  Range RangeOfConstant(const Expr& node, bool in_try) const {
    std::vector<Datum> row;
    row.reserve(bounds_.size());
    for (const Bounds& column : bounds_) row.push_back(Datum::Of(column.min));
    Range range = Range::Of(Evaluate(node, row));
    // A `try_` function may be why it is NULL.
    if (in_try && !range.may_have_values) range.failing = Failing::kAny;
    return range;
  }

  Range RangeOfTry(const Expr& node) const {
    Range range = RangeOf(node.args[0], /*in_try=*/true);
    if (node.index != kValueOrNull) {
      const Failing ignored =
          node.index == kWhetherFails ? Failing::kNone : Failing::kNeitherLeastNorGreatest;
      return range.failing <= ignored ? Range::Of(Datum::Of(false)) : Range();
    }
    range.may_be_null = range.may_be_null || range.failing != Failing::kNone;
    return range;
  }

  // Of coalesce.
  Range RangeOfFirst(std::span<const Expr> choices, bool in_try) const {
    Range all = Range::Of({});
    for (const Expr& choice : choices) {
      const Range next = RangeOf(choice, in_try);
      all.failing = std::max(all.failing, next.failing);
      if (next.may_have_values) {
        const bool is_first = !std::exchange(all.may_have_values, true);
        if (is_first || next.min < all.min) all.min = next.min;
        if (is_first || next.max.is_null() || (!all.max.is_null() && next.max > all.max))
          all.max = next.max;
      }
      all.may_be_null = next.may_be_null;
      if (!all.may_be_null) break;
    }
    return all;
  }

  // Between two texts that fit a pattern such as `yyyyMMdd` lie only the times between them, and
  // texts that do not fit.
  Range RangeOfParsed(const Expr& call) const {
    if (call.args.size() != 2 || call.args[0].type.type != Type::kString ||
        !call.args[1].is_literal() || call.args[1].value.is_null() ||
        !TimePattern(call.args[1].value.text(), TimePattern::Use::kParse).keeps_order())
      return {};
    const Expr& text = call.args[0];
    const bool is_number = text.kind == Expr::Kind::kCast && IsInteger(text.args[0].type.type);
    Range texts = is_number ? MapEnds(text, 0, RangeOf(text.args[0], true)) : RangeOf(text, true);
    if (!texts.may_have_values) return texts;
    // A sign, or a number of other length, sorts in another way.
    const auto is_plain = [&](const Datum& end) {
      return !end.is_null() && !end.text().empty() && IsDigit(end.text()[0]) &&
             (!is_number || end.text().size() == texts.min.text().size());
    };
    if (!is_plain(texts.min) || !is_plain(texts.max)) return {};
    const bool is_single = texts.min == texts.max;
    // This byte marks a bound that may be a mere prefix. If the prefix fits, no longer text does.
    if (texts.max.text().ends_with('\xff')) std::get<std::string>(texts.max.held).pop_back();
    Range times = MapEnds(call, 0, std::move(texts));
    if (times.min.is_null() || times.max.is_null()) return {};
    if (is_single) return times;
    times.failing = std::max(times.failing, Failing::kNeitherLeastNorGreatest);
    times.may_be_null = true;
    return times;
  }

  // For a node whose value never falls as its argument `rising` grows. `range` is that argument's.
  static Range MapEnds(const Expr& node, size_t rising, Range range) {
    Expr probe{.kind = node.kind, .type = node.type, .index = node.index};
    for (const Expr& arg : node.args) {
      const bool varies = &arg == &node.args[rising];
      if (!varies && (!arg.is_literal() || arg.value.is_null())) return {};
      probe.args.push_back(Expr::Literal(arg.type, arg.value));
    }
    if (range.may_have_values && (range.min.is_null() || range.max.is_null()))
      range.failing = Failing::kAny;
    for (Datum* end : {&range.min, &range.max}) {
      probe.args[rising].value = *end;
      *end = Evaluate(probe, {});
    }
    return range;
  }

  const Schema& columns_;
  const BoundsSource& source_;
  // Of the top-level columns.
  std::vector<Bounds> bounds_;
};

}  // namespace
}  // namespace expr

Match Predicate::JudgeBy(const BoundsSource& bounds_of) const {
  const expr::Outcomes outcomes = expr::Pruner(columns, bounds_of).Decide(condition);
  if (!outcomes.may_be_true) return Match::kNone;
  return outcomes.may_be_false || outcomes.may_be_null ? Match::kSome : Match::kAll;
}

}  // namespace lakesweep
