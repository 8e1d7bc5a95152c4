#include "expr/coercion.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "expr/casts.h"

namespace lakesweep::expr {
namespace {

Field AsDecimal(const Field& number) {
  static constexpr std::array kDigits = {3, 5, 10, 20};
  if (!IsInteger(number.type)) return number;
  return {
      .type = Type::kDecimal,
      .precision = kDigits.at(std::to_underlying(number.type) - std::to_underlying(Type::kByte))};
}

Field CommonNumber(const Field& left, const Field& right) {
  if (IsInteger(left.type) && IsInteger(right.type))
    return {.type = std::max(left.type, right.type)};
  if (IsReal(left.type) || IsReal(right.type)) return {.type = Type::kDouble};
  const Field a = AsDecimal(left);
  const Field b = AsDecimal(right);
  // If the digits do not all fit, those before the point come first.
  const int whole = std::max(a.precision - a.scale, b.precision - b.scale);
  const int scale = std::min(std::max(a.scale, b.scale), 38 - whole);
  return {.type = Type::kDecimal, .precision = whole + scale, .scale = scale};
}

std::optional<Field> CommonWithText(const Field& other) {
  if (IsNumber(other.type))
    return Field{.type = IsInteger(other.type) ? Type::kLong : Type::kDouble};
  return other.type < Type::kVoid ? std::optional(other) : std::nullopt;
}

std::optional<Field> CommonParts(const Field& left, const Field& right, TextCasts text) {
  if (left.children.size() != right.children.size()) return std::nullopt;
  Field common{.type = left.type};
  for (const auto& [a, b] : std::views::zip(left.children, right.children)) {
    auto part = CommonType(a, b, text);
    if (!part) return std::nullopt;
    // Structs whose fields have the same types meet whatever their names are.
    if (left.type == Type::kStruct && !EqualsIgnoreCase(a.name, b.name) &&
        TypeName(a) != TypeName(b))
      return std::nullopt;
    part->name = a.name;
    common.children.push_back(*std::move(part));
  }
  return common;
}

// Whether every value of `from` is held in the same way as a value of `to`.
bool IsFreeCast(const Field& from, const Field& to) {
  if (from.type == Type::kDecimal && to.type == Type::kDecimal)
    return from.scale == to.scale && from.precision <= to.precision;
  if (from.type == to.type) return std::ranges::equal(from.children, to.children, IsFreeCast);
  return (IsInteger(from.type) && IsInteger(to.type) && from.type < to.type) ||
         (from.type == Type::kFloat && to.type == Type::kDouble) ||
         (IsTimestamp(from.type) && IsTimestamp(to.type)) ||
         (from.type == Type::kDays && to.type == Type::kMicros);
}

}  // namespace

std::optional<Field> CommonType(const Field& left, const Field& right, TextCasts text) {
  if (left.type == Type::kVoid || right.type == Type::kVoid)
    return left.type == Type::kVoid ? right : left;
  if (left.type == right.type && left.type != Type::kDecimal) return CommonParts(left, right, text);
  if (IsNumber(left.type) && IsNumber(right.type)) return CommonNumber(left, right);
  const auto has = [&](Type type) { return left.type == type || right.type == type; };
  if (IsTime(left.type) && IsTime(right.type))
    return Field{.type = has(Type::kTimestamp) ? Type::kTimestamp : Type::kTimestampNtz};
  if (has(Type::kDays) && has(Type::kMicros)) return Field{.type = Type::kMicros};
  if (text == TextCasts::kRefused || !has(Type::kString)) return std::nullopt;
  return CommonWithText(left.type == Type::kString ? right : left);
}

std::optional<Field> Unify(std::span<Expr> values, TextCasts text) {
  std::optional<Field> common = Field();
  for (const Expr& value : values) {
    common = CommonType(*common, value.type, text);
    if (!common) return std::nullopt;
  }
  for (Expr& value : values) value = CastTo(*common, std::move(value));
  return common;
}

bool CastsImplicitly(Type from, Type to) {
  // Spark also takes bytes for text, but then counts them in ways that differ by function.
  return from == to || from == Type::kVoid || (from == Type::kString && to < Type::kVoid) ||
         (to == Type::kString && from < Type::kVoid && from != Type::kBinary) ||
         (IsNumber(from) && IsNumber(to)) || (IsTime(from) && IsTime(to));
}

Expr CastTo(const Field& type, Expr value) {
  if (!IsFreeCast(value.type, type))
    return Fold({Expr::Kind::kCast, type, MoveAll(std::move(value))});
  // A cast or a call goes by its own type, which must not change.
  if (value.type.type != type.type || value.type.precision != type.precision ||
      !type.children.empty()) {
    if (value.kind == Expr::Kind::kCast || value.kind == Expr::Kind::kTryCast ||
        value.kind == Expr::Kind::kCall)
      return {Expr::Kind::kCast, type, MoveAll(std::move(value))};
    value.is_folded = true;
  }
  value.type = type;
  return value;
}

Field DecimalTypeOf(const Expr& operand) {
  if (!operand.is_literal() || operand.is_folded || operand.type.type <= Type::kByte ||
      operand.type.type > Type::kLong)
    return AsDecimal(operand.type);
  const std::string digits = std::to_string(operand.value.integer());
  return {.type = Type::kDecimal,
          .precision = static_cast<int>(std::ranges::count_if(digits, IsDigit))};
}

}  // namespace lakesweep::expr
