// Arithmetic. An overflow is an error, as in ANSI mode. Division by zero gives NULL.

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "expr/casts.h"
#include "expr/coercion.h"
#include "expr/decimal.h"
#include "expr/functions/function.h"

namespace lakesweep::expr {
namespace {

bool IsExact(Type type) { return IsNumber(type) && !IsReal(type); }
bool IsLikeNumber(Type type) {
  return IsNumber(type) || type == Type::kString || type == Type::kVoid;
}

// Spark gives up decimals, down to six, for a result that needs more than 38 digits.
Field Bounded(int whole, int scale) {
  if (whole + scale <= 38) return DecimalType(whole + scale, scale);
  return DecimalType(38, std::max(38 - whole, std::min(scale, 6)));
}

Field DecimalResult(char symbol, const Field& a, const Field& b) {
  const int whole_a = a.precision - a.scale;
  const int whole_b = b.precision - b.scale;
  const int scale = std::max(a.scale, b.scale);
  if (symbol == '*') return Bounded(whole_a + whole_b + 1, a.scale + b.scale);
  if (symbol == '/') return Bounded(whole_a + b.scale, std::max(6, a.scale + b.precision + 1));
  return Bounded(symbol == '%' ? std::min(whole_a, whole_b) : std::max(whole_a, whole_b) + 1,
                 scale);
}

// Decimal operands keep their own types. Others are cast to the type of the result.
Signature Arithmetic(char symbol) {
  return [symbol](std::vector<Expr>& args) -> std::optional<Field> {
    if (args.size() != 2 || !IsLikeNumber(args[0].type.type) || !IsLikeNumber(args[1].type.type))
      return std::nullopt;
    auto type = CommonType(args[0].type, args[1].type, TextCasts::kAllowed);
    if (type->type == Type::kString) return std::nullopt;
    if (type->type == Type::kDecimal) {
      for (Expr& arg : args) {
        const Field own = arg.type.type == Type::kVoid ? *type : DecimalTypeOf(arg);
        arg = CastTo(own, std::move(arg));
      }
      return DecimalResult(symbol, args[0].type, args[1].type);
    }
    Unify(args);
    if (symbol == '/' || type->type == Type::kVoid) type = {.type = Type::kDouble};
    for (Expr& arg : args) arg = CastTo(*type, std::move(arg));
    return type;
  };
}

std::optional<Field> WholeDivision(std::vector<Expr>& args) {
  const auto is_real = [](const Expr& arg) { return IsReal(arg.type.type); };
  const auto type = std::ranges::any_of(args, is_real) ? std::nullopt : Arithmetic('%')(args);
  return type && IsExact(type->type) ? std::optional(Field{.type = Type::kLong}) : std::nullopt;
}

std::optional<Field> Bitwise(std::vector<Expr>& args) {
  const auto is_whole = [](const Expr& arg) {
    return IsInteger(arg.type.type) || arg.type.type == Type::kString ||
           arg.type.type == Type::kVoid;
  };
  if (!std::ranges::all_of(args, is_whole) ||
      std::ranges::none_of(args, [](const Expr& arg) { return IsInteger(arg.type.type); }))
    return std::nullopt;
  return Unify(args);
}

// One number, whose type the result has too. Text is read as a DOUBLE.
std::optional<Field> SameNumber(std::vector<Expr>& args) {
  if (args.size() != 1 || !IsLikeNumber(args[0].type.type)) return std::nullopt;
  if (!IsNumber(args[0].type.type)) args[0] = CastTo({.type = Type::kDouble}, std::move(args[0]));
  return args[0].type;
}

std::optional<Field> ToWhole(std::vector<Expr>& args) {
  const auto type = SameNumber(args);
  if (!type || type->type != Type::kDecimal)
    return type ? std::optional(Field{.type = Type::kLong}) : std::nullopt;
  return type->scale == 0 ? *type : DecimalType(type->precision - type->scale + 1, 0);
}

std::optional<Field> Rounded(std::vector<Expr>& args) {
  // Further places only matter beyond the digits of any decimal.
  constexpr int kMostPlaces = 37;
  if (args.empty() || args.size() > 2 || !IsLikeNumber(args[0].type.type)) return std::nullopt;
  const Expr given = args.size() == 2 ? args[1] : Expr::Literal({.type = Type::kInt}, {int64_t{0}});
  if (!given.is_literal() || !IsInteger(given.type.type) || given.value.is_null() ||
      given.value.integer() > kMostPlaces || given.value.integer() < -kMostPlaces)
    return std::nullopt;
  args.resize(1);
  Field type = SameNumber(args).value();
  args.push_back(given);
  if (type.type != Type::kDecimal) return type;
  const auto places = static_cast<int>(given.value.integer());
  const int whole = type.precision - type.scale + 1;
  const int scale = std::clamp(places, 0, type.scale);
  return DecimalType(std::min(std::max(whole + scale, 1 - places), 38), scale);
}

Decimal DecimalAt(const Call& call, size_t i) {
  if (IsInteger(call.type(i).type)) return {call.integer(i)};
  return {call.args[i].unscaled(), call.type(i).scale};
}

// A FLOAT result is rounded to that type.
Datum RealResult(const Call& call, double result) {
  return Cast({result}, {.type = Type::kDouble}, call.node.type);
}

// `combine` is + - or *, and `on_decimals` the same for those.
Datum Combine(const Call& call, const auto& combine, const auto& on_decimals) {
  const Field& type = call.node.type;
  if (IsReal(type.type)) return RealResult(call, combine(call.real(0), call.real(1)));
  if (type.type == Type::kDecimal)
    return OrOverflow(call, on_decimals(DecimalAt(call, 0), DecimalAt(call, 1), type));
  return OrOverflow(call,
                    FitInteger(combine(Unscaled{call.integer(0)}, call.integer(1)), type.type));
}

Datum Add(const Call& call) { return Combine(call, std::plus(), std::mem_fn(&Decimal::Add)); }

Datum Subtract(const Call& call) {
  return Combine(call, std::minus(), [](Decimal a, Decimal b, const Field& type) {
    return a.Add({-b.unscaled, b.scale}, type);
  });
}

Datum Multiply(const Call& call) {
  return Combine(call, std::multiplies(), std::mem_fn(&Decimal::Multiply));
}

bool DividesByZero(const Call& call) {
  return IsReal(call.type(1).type) ? call.real(1) == 0 : DecimalAt(call, 1).unscaled == 0;
}

Datum Divide(const Call& call) {
  if (DividesByZero(call)) return {};
  if (IsReal(call.node.type.type)) return {call.real(0) / call.real(1)};
  return OrOverflow(
      call, DecimalAt(call, 0).Divide(DecimalAt(call, 1), call.node.type, Rounding::kHalfUp));
}

Datum DivideWhole(const Call& call) {
  if (DividesByZero(call)) return {};
  const auto quotient =
      DecimalAt(call, 0).Divide(DecimalAt(call, 1), DecimalType(38, 0), Rounding::kTowardsZero);
  return OrOverflow(call, FitInteger(quotient, Type::kLong));
}

Datum Remainder(const Call& call) {
  if (DividesByZero(call)) return {};
  const Field& type = call.node.type;
  if (IsReal(type.type)) return {std::fmod(call.real(0), call.real(1))};
  if (IsInteger(type.type)) return {call.integer(1) == -1 ? 0 : call.integer(0) % call.integer(1)};
  return OrOverflow(call, DecimalAt(call, 0).Remainder(DecimalAt(call, 1), type));
}

Datum PositiveRemainder(const Call& call) {
  Datum rest = Remainder(call);
  const Field& type = call.node.type;
  if (rest.is_null()) return rest;
  if (IsReal(type.type)) {
    if (!(rest.real() < 0)) return rest;
    return {std::fmod(RealResult(call, rest.real() + call.real(1)).real(), call.real(1))};
  }
  const Decimal own =
      IsInteger(type.type) ? Decimal{rest.integer()} : Decimal{rest.unscaled(), type.scale};
  // Adding a negative divisor and taking the remainder again gives the same value.
  if (own.unscaled >= 0 || DecimalAt(call, 1).unscaled < 0) return rest;
  if (IsInteger(type.type)) return {rest.integer() + call.integer(1)};
  return OrOverflow(call, own.Add(DecimalAt(call, 1), type));
}

Datum Negate(const Call& call) {
  const Type type = call.node.type.type;
  if (IsReal(type)) return {-call.real(0)};
  if (type == Type::kDecimal) return {-call.args[0].unscaled()};
  return OrOverflow(call, FitInteger(-Unscaled{call.integer(0)}, type));
}

Datum Absolute(const Call& call) {
  if (IsReal(call.node.type.type)) return {std::abs(call.real(0))};
  return DecimalAt(call, 0).unscaled < 0 ? Negate(call) : call.args[0];
}

template <Rounding kRounding>
Datum RoundToWhole(const Call& call) {
  if (IsInteger(call.type(0).type)) return call.args[0];
  if (call.type(0).type == Type::kDecimal)
    return OrOverflow(call, DecimalAt(call, 0).Round(call.node.type, kRounding));
  return {
      Truncate(kRounding == Rounding::kUp ? std::ceil(call.real(0)) : std::floor(call.real(0)))};
}

template <Rounding kRounding>
Datum Round(const Call& call) {
  const Field& type = call.node.type;
  const auto places = static_cast<int>(call.integer(1));
  if (IsReal(type.type)) {
    // Java rounds the number's shortest spelling. One that has too many digits is round already.
    const auto rounded =
        Decimal::Parse(WriteReal(call.real(0), Type::kDouble), DecimalType(38, places));
    return rounded ? Cast({Format("{}e{}", *rounded, -places)}, {.type = Type::kString}, type)
                   : call.args[0];
  }
  const Decimal value = DecimalAt(call, 0);
  const int scale = std::min(places, value.scale);
  const auto rounded =
      value.Round(DecimalType(38, scale), kRounding).and_then([&](Unscaled unscaled) {
        return Decimal{unscaled, scale}.Round(IsInteger(type.type) ? DecimalType(38, 0) : type);
      });
  return IsInteger(type.type) ? OrOverflow(call, FitInteger(rounded, type.type))
                              : OrOverflow(call, rounded);
}

Datum Sign(const Call& call) {
  const double number = call.real(0);
  return {number == 0 || std::isnan(number) ? number : std::copysign(1.0, number)};
}

}  // namespace

std::vector<Function> NumberFunctions() {
  using enum Type;
  const auto is_decimal = [](Type type) { return type == kDecimal; };
  return {
      {{"+"}, Arithmetic('+'), Add},
      {{"-"}, Arithmetic('+'), Subtract},
      {{"*"}, Arithmetic('*'), Multiply},
      {{"/"}, Arithmetic('/'), Divide},
      {{"%", "mod"}, Arithmetic('%'), Remainder},
      {{"pmod"}, Arithmetic('%'), PositiveRemainder},
      {{"div"}, WholeDivision, DivideWhole},
      {{"+"}, SameNumber, [](const Call& call) { return call.args[0]; }},
      {{"-"}, SameNumber, Negate},
      {{"&"}, Bitwise, [](const Call& call) { return Datum{call.integer(0) & call.integer(1)}; }},
      {{"|"}, Bitwise, [](const Call& call) { return Datum{call.integer(0) | call.integer(1)}; }},
      {{"^"}, Bitwise, [](const Call& call) { return Datum{call.integer(0) ^ call.integer(1)}; }},
      {{"~"}, Bitwise, [](const Call& call) { return Datum{~call.integer(0)}; }},
      {{"abs"}, SameNumber, Absolute},
      {{"ceil", "ceiling"}, ToWhole, RoundToWhole<Rounding::kUp>},
      {{"floor"}, ToWhole, RoundToWhole<Rounding::kDown>},
      {{"ceil", "ceiling"}, Where(0, is_decimal, Rounded), Round<Rounding::kUp>},
      {{"floor"}, Where(0, is_decimal, Rounded), Round<Rounding::kDown>},
      {{"round"}, Rounded, Round<Rounding::kHalfUp>},
      {{"sign", "signum"}, Takes({kDouble}, kDouble), Sign},
      {.names = {"isnan"},
       .signature = Takes({kDouble}, kBoolean),
       .apply =
           [](const Call& call) {
             return Datum::Of(!call.args[0].is_null() && std::isnan(call.real(0)));
           },
       .takes_nulls = true},
  };
}

}  // namespace lakesweep::expr
