#include "expr/operators.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "expr/casts.h"
#include "expr/coercion.h"
#include "expr/functions/function.h"
#include "expr/key_set.h"

namespace lakesweep::expr {
namespace {

const Field kTruth = {.type = Type::kBoolean};

Error Mismatch(std::string_view operation, std::span<const Expr> operands) {
  constexpr size_t kMostShown = 6;
  std::vector<std::string> types;
  for (const Expr& operand : operands | std::views::take(kMostShown))
    types.push_back(TypeName(operand.type));
  return Failed(
      "DATATYPE_MISMATCH",
      "{} cannot take ({}{}). Check the operands, and add a CAST where their types differ.",
      Upper(operation), Join(types, ", "), operands.size() > kMostShown ? ", …" : "");
}

void UnifyOrdered(std::string_view operation, std::span<Expr> operands) {
  const auto common = Unify(operands);
  if (!common || !HasOrder(*common)) throw Mismatch(operation, operands);
}

Expr LookUpIn(Expr value, std::vector<Datum> keys) {
  return Fold({.kind = Expr::Kind::kInSet,
               .type = kTruth,
               .args = MoveAll(std::move(value)),
               .keys = std::make_shared<KeySet>(std::move(keys))});
}

// `a = 1 OR a = 2 OR …`, as tools write it, would otherwise cost each row a test for each term.
std::vector<Expr> GatherEqualities(std::vector<Expr> terms) {
  std::vector<Expr> gathered;
  // By column: the place of its first equality, and all its keys.
  std::map<size_t, std::pair<size_t, std::vector<Datum>>> by_column;
  for (Expr& term : terms) {
    if (term.kind == Expr::Kind::kCompare && term.index == kEqual &&
        term.args[0].kind == Expr::Kind::kColumn && term.args[1].is_literal()) {
      const auto [entry, is_new] = by_column.try_emplace(term.args[0].index);
      entry->second.second.push_back(term.args[1].value);
      if (!is_new) continue;
      entry->second.first = gathered.size();
    }
    gathered.push_back(std::move(term));
  }
  for (auto& [place, keys] : by_column | std::views::values) {
    if (keys.size() > 1) gathered[place] = LookUpIn(gathered[place].args[0], std::move(keys));
  }
  return gathered;
}

}  // namespace

Expr AsCondition(Expr value) {
  if (value.type.type == Type::kBoolean || value.type.type == Type::kVoid)
    return CastTo(kTruth, std::move(value));
  throw Failed("DATATYPE_MISMATCH",
               "Each condition must be true or false, as `id = 7` is, but one has the type {}.",
               TypeName(value.type));
}

Expr MakeTruth(bool truth) { return Expr::Literal(kTruth, Datum::Of(truth)); }

Expr MakeLogical(Expr::Kind kind, std::vector<Expr> operands) {
  for (Expr& operand : operands) operand = AsCondition(std::move(operand));
  if (kind == Expr::Kind::kOr) operands = GatherEqualities(std::move(operands));
  if (operands.size() == 1) return std::move(operands[0]);
  return Fold({kind, kTruth, std::move(operands)});
}

Expr MakeNot(Expr operand) {
  return Fold({Expr::Kind::kNot, kTruth, MoveAll(AsCondition(std::move(operand)))});
}

Expr MakeIsNull(Expr operand) {
  return Fold({Expr::Kind::kIsNull, kTruth, MoveAll(std::move(operand))});
}

bool IsComparison(std::string_view symbol) { return IsAmong(symbol, "= == != <> < <= > >= <=>"); }

Expr MakeComparison(std::string_view symbol, std::vector<Expr> sides) {
  const bool is_ordering = IsAmong(symbol, "< <= > >=");
  for (const size_t side : {0, 1}) {
    const Field other = sides[1 - side].type;
    Expr& own = sides[side];
    if (IsInteger(own.type.type) && other.type == Type::kDecimal) {
      const Field decimal = DecimalTypeOf(own);
      own = CastTo(decimal, std::move(own));
    }
    // `flag = 1`, which Spark takes without ANSI mode.
    if (own.type.type == Type::kBoolean && IsInteger(other.type) && !is_ordering)
      own = CastTo(other, std::move(own));
  }
  UnifyOrdered(symbol, sides);
  if (symbol == "<=>") return MakeCall(symbol, std::move(sides));

  size_t orders = symbol == "!=" ? kLess | kGreater : 0;
  if (symbol.contains('=') && symbol != "!=") orders |= kEqual;
  // With the literal on the right, there is one shape to prune by and to scan for.
  const bool is_mirrored = sides[0].is_literal();
  if (is_mirrored) std::swap(sides[0], sides[1]);
  if (symbol.contains('<')) orders |= is_mirrored ? kGreater : kLess;
  if (symbol.contains('>')) orders |= is_mirrored ? kLess : kGreater;
  return Fold({Expr::Kind::kCompare, kTruth, std::move(sides), orders});
}

Expr MakeIn(std::vector<Expr> operands) {
  UnifyOrdered("in", operands);
  if (!std::ranges::all_of(operands | std::views::drop(1), &Expr::is_literal))
    return MakeCall("is in", std::move(operands));
  std::vector<Datum> keys;
  keys.reserve(operands.size());
  for (Expr& key : operands | std::views::drop(1)) keys.push_back(std::move(key.value));
  return LookUpIn(std::move(operands[0]), std::move(keys));
}

Expr MakeInSet(Expr value, const Field& key_type, std::vector<Datum> keys) {
  std::vector<Expr> sides = MoveAll(std::move(value), Expr::Literal(key_type, {}));
  UnifyOrdered("in", sides);
  for (Datum& key : keys) key = Cast(key, key_type, sides[0].type);
  return LookUpIn(std::move(sides[0]), std::move(keys));
}

Expr MakeCase(std::vector<Expr> operands) {
  const auto is_result = [&](size_t i) { return i % 2 == 1 || i + 1 == operands.size(); };
  std::vector<Expr> results;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (is_result(i)) results.push_back(std::move(operands[i]));
  }
  const auto type = Unify(results);
  if (!type) throw Mismatch("case", results);
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = is_result(i) ? std::move(results[i / 2]) : AsCondition(std::move(operands[i]));
  return Fold({Expr::Kind::kCase, *type, std::move(operands)});
}

Expr MakeCoalesce(std::vector<Expr> operands) {
  const auto type = Unify(operands);
  if (!type) throw Mismatch("coalesce", operands);
  return Fold({Expr::Kind::kCoalesce, *type, std::move(operands)});
}

Expr MakeMember(Expr parent, const std::string& name) {
  if (parent.type.type == Type::kMap)
    return MakeCall("[]",
                    MoveAll(std::move(parent), Expr::Literal({.type = Type::kString}, {name})));
  const bool in_array = parent.type.type == Type::kArray;
  const Field whole = in_array ? parent.type.children[0] : parent.type;
  const Field* field = whole.type == Type::kStruct ? FindField(whole.children, name) : nullptr;
  if (field == nullptr)
    throw Failed("UNRESOLVED_COLUMN", "There is no field {} in {}.", name, TypeName(parent.type));
  const int64_t index = field - whole.children.data();
  if (in_array) {
    return MakeCall("field of each",
                    MoveAll(std::move(parent), Expr::Literal({.type = Type::kInt}, {index})));
  }
  return Fold(
      {Expr::Kind::kMember, *field, MoveAll(std::move(parent)), static_cast<size_t>(index)});
}

Expr MakeCall(std::string_view name, std::vector<Expr> args) {
  bool is_known = false;
  for (const auto& [index, function] : std::views::enumerate(AllFunctions())) {
    if (!std::ranges::contains(function.names, name)) continue;
    is_known = true;
    if (auto type = function.signature(args))
      return Fold(
          {Expr::Kind::kCall, *std::move(type), std::move(args), static_cast<size_t>(index)});
  }
  if (is_known) throw Mismatch(name, args);
  throw Refused("UNSUPPORTED_SQL",
                "The function {} with {} is not supported here; docs/predicates.md lists those "
                "that are.",
                name, Count(std::ssize(args), "argument"));
}

}  // namespace lakesweep::expr
