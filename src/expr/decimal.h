#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "datafile/value.h"

// Decimal arithmetic as Java's BigDecimal does it for Spark. A result is rounded to the scale of
// the type `as`, and is nothing if it has more digits than that type.
namespace lakesweep::expr {

enum class Rounding : uint8_t { kHalfUp, kTowardsZero, kDown, kUp };

struct Decimal {
  // As in `-1.5e3`.
  static std::optional<Unscaled> Parse(std::string_view text, const Field& as);

  std::optional<Unscaled> Round(const Field& as, Rounding rounding = Rounding::kHalfUp) const;
  std::optional<Unscaled> Add(Decimal other, const Field& as) const;
  std::optional<Unscaled> Multiply(Decimal other, const Field& as) const;
  // `other` must not be zero.
  std::optional<Unscaled> Divide(Decimal other, const Field& as, Rounding rounding) const;
  std::optional<Unscaled> Remainder(Decimal other, const Field& as) const;

  // Without an exponent.
  std::string ToString() const;

  Unscaled unscaled = 0;
  int scale = 0;
};

inline Field DecimalType(int precision, int scale) {
  return {.type = Type::kDecimal, .precision = precision, .scale = scale};
}

}  // namespace lakesweep::expr
