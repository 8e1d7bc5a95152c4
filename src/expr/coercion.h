#pragma once

#include <optional>
#include <span>

#include "expr/expr.h"

// The casts that Spark inserts by itself in ANSI mode.
namespace lakesweep::expr {

// Whether text may become a number, time or other simple type to meet one.
enum class TextCasts : uint8_t { kAllowed, kRefused };

// The type in which values of the two meet, if there is one.
std::optional<Field> CommonType(const Field& left, const Field& right, TextCasts text);
// Casts all of them to their common type and returns it. Without one, they stay as they are.
std::optional<Field> Unify(std::span<Expr> values, TextCasts text = TextCasts::kAllowed);

// Whether a function that expects the simple type `to` takes an argument of the type `from`.
bool CastsImplicitly(Type from, Type to);
// The cast must be one that CanCast allows. It is left out if it would change no value.
Expr CastTo(const Field& type, Expr value);

// The narrowest decimal type that holds an integer or decimal operand.
Field DecimalTypeOf(const Expr& operand);

}  // namespace lakesweep::expr
