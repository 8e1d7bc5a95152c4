#include "expr/decimal.h"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep::expr {
namespace {

// Holds 38 digits times 10 to the power of kMostPlaces.
using Wide = boost::multiprecision::int512_t;
constexpr int kMostPlaces = 114;

const Wide& PowerOfTen(int exponent) {
  static const std::vector<Wide> kPowers = [] {
    std::vector<Wide> powers = {1};
    while (powers.size() <= kMostPlaces) powers.emplace_back(powers.back() * 10);
    return powers;
  }();
  return kPowers.at(exponent);
}

// `dividend / divisor`, which has `scale` decimals, as a value of the type `as`.
std::optional<Unscaled> Fit(Wide dividend, Wide divisor, int scale, const Field& as,
                            Rounding rounding = Rounding::kHalfUp) {
  (scale > as.scale ? divisor : dividend) *= PowerOfTen(std::abs(scale - as.scale));
  Wide quotient = dividend / divisor;
  const Wide rest = dividend - (quotient * divisor);
  const int sign = rest.sign() * divisor.sign();
  if ((rounding == Rounding::kHalfUp && 2 * abs(rest) >= abs(divisor)) ||
      rounding == (sign < 0 ? Rounding::kDown : Rounding::kUp))
    quotient += sign;
  if (abs(quotient) >= PowerOfTen(as.precision)) return std::nullopt;
  return static_cast<Unscaled>(quotient);
}

Wide AtScale(Decimal value, int scale) { return value.unscaled * PowerOfTen(scale - value.scale); }

}  // namespace

std::optional<Unscaled> Decimal::Parse(std::string_view text, const Field& as) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t exponent = 0;
  if (const size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const size_t plus = e + 2 < text.size() && text[e + 1] == '+' && IsDigit(text[e + 2]) ? 1 : 0;
    const auto written = ParseNumber<int32_t>(text.substr(e + 1 + plus));
    if (!written) return std::nullopt;
    exponent = *written;
    text = text.substr(0, e);
  }
  std::string digits(text);
  if (const size_t point = digits.find('.'); point != std::string::npos)
    exponent -= std::ssize(digits.erase(point, 1)) - static_cast<int64_t>(point);
  if (digits.empty() || !std::ranges::all_of(digits, IsDigit)) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));

  // The digits that the type keeps, and the one after them, which decides the rounding.
  const int64_t kept = std::ssize(digits) + exponent + as.scale;
  if (digits.empty() || kept < 0) return 0;
  if (kept > as.precision) return std::nullopt;
  digits.resize(kept + 1, '0');
  Unscaled value = 0;
  for (const char digit : std::string_view(digits).substr(0, kept))
    value = (10 * value) + (digit - '0');
  if (digits.back() >= '5' && ++value == PowerOfTen(as.precision)) return std::nullopt;
  return is_negative ? -value : value;
}

std::optional<Unscaled> Decimal::Round(const Field& as, Rounding rounding) const {
  return Fit(unscaled, 1, scale, as, rounding);
}

std::optional<Unscaled> Decimal::Add(Decimal other, const Field& as) const {
  const int common = std::max(scale, other.scale);
  return Fit(AtScale(*this, common) + AtScale(other, common), 1, common, as);
}

std::optional<Unscaled> Decimal::Multiply(Decimal other, const Field& as) const {
  return Fit(Wide(unscaled) * other.unscaled, 1, scale + other.scale, as);
}

std::optional<Unscaled> Decimal::Divide(Decimal other, const Field& as, Rounding rounding) const {
  return Fit(unscaled, other.unscaled, scale - other.scale, as, rounding);
}

std::optional<Unscaled> Decimal::Remainder(Decimal other, const Field& as) const {
  const int common = std::max(scale, other.scale);
  return Fit(AtScale(*this, common) % AtScale(other, common), 1, common, as);
}

std::string Decimal::ToString() const {
  std::string digits = Format("{:0{}}", unscaled < 0 ? -unscaled : unscaled, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

}  // namespace lakesweep::expr
