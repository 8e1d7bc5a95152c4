#include "expr/casts.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "base/text.h"
#include "expr/calendar.h"
#include "expr/decimal.h"

namespace lakesweep::expr {
namespace {

template <typename Held>
std::optional<Datum> Wrap(std::optional<Held> value) {
  return value.transform([](Held held) { return Datum{std::move(held)}; });
}

// As Java's parseDouble, with Spark's further spellings of infinity and NaN.
template <typename Real>
std::optional<Datum> ReadReal(std::string_view written) {
  const std::string lower = Lower(written);
  std::string_view text = lower;
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "inf" || text == "infinity") return Datum{sign * HUGE_VAL};
  if (lower == "nan" || (text == "nan" && written.ends_with("NaN"))) return Datum{std::nan("")};
  if (text.ends_with('d') || text.ends_with('f')) text.remove_suffix(1);
  if (text.empty() || (!IsDigit(text[0]) && text[0] != '.')) return std::nullopt;
  const bool is_hex = text.starts_with("0x") && text.contains('p');
  if (is_hex) text.remove_prefix(2);
  Real number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number,
                      is_hex ? std::chars_format::hex : std::chars_format::general);
  if (end != text.end() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc()) return Datum{sign * number};
  const bool is_tiny =
      text.contains('-') || (!text.contains('e') && text.find_first_not_of('0') == text.find('.'));
  return Datum{sign * (is_tiny ? 0 : HUGE_VAL)};
}

// Java's BigDecimal reads the digits of other scripts too.
std::string WithAsciiDigits(std::string_view text) {
  const auto wide = icu::UnicodeString::fromUTF8(text);
  std::string ascii;
  for (int32_t i = 0; i < wide.length(); ++i) {
    const int digit = u_digit(wide[i], 10);
    ascii += static_cast<char>(digit >= 0 ? '0' + digit : std::min<int>(wide[i], 0x7F));
  }
  return ascii;
}

std::optional<Datum> FromText(const std::string& whole, const Field& to) {
  std::string_view text = TrimControls(whole);
  switch (to.type) {
    case Type::kBinary:
      return Datum{whole};
    case Type::kBoolean:
      if (IsAmong(Lower(text), "t true y yes 1")) return Datum::Of(true);
      return IsAmong(Lower(text), "f false n no 0") ? std::optional(Datum::Of(false))
                                                    : std::nullopt;
    case Type::kFloat:
      return ReadReal<float>(text);
    case Type::kDouble:
      return ReadReal<double>(text);
    case Type::kDecimal:
      return Wrap(Decimal::Parse(WithAsciiDigits(text), to));
    case Type::kDate:
      return Wrap(ReadDate(text));
    case Type::kTimestamp:
      return Wrap(ReadTimestamp(text, WrittenZone::kApplied));
    case Type::kTimestampNtz:
      return Wrap(ReadTimestamp(text, WrittenZone::kIgnored));
    default:
      if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
      return FitInteger(ParseNumber<int64_t>(text), to.type);
  }
}

std::string ToText(const Datum& value, const Field& type) {
  if (value.is_null()) return "null";
  if (IsInteger(type.type)) return std::to_string(value.integer());
  if (IsReal(type.type)) return WriteReal(value.real(), type.type);
  if (IsTimestamp(type.type)) return WriteTimestamp(value.integer());
  if (type.type == Type::kDate) return WriteDate(value.integer());
  if (type.type == Type::kBoolean) return value.is_true() ? "true" : "false";
  if (type.type == Type::kDecimal) return Decimal{value.unscaled(), type.scale}.ToString();
  if (type.type < Type::kVoid) return value.text();

  std::vector<std::string> parts;
  for (const auto& [i, item] : std::views::enumerate(value.items())) {
    parts.push_back(type.type == Type::kMap
                        ? ToText(item.items()[0], type.children[0]) + " -> " +
                              ToText(item.items()[1], type.children[1])
                        : ToText(item, type.children[type.type == Type::kStruct ? i : 0]));
  }
  return type.type == Type::kArray ? "[" + Join(parts, ", ") + "]" : "{" + Join(parts, ", ") + "}";
}

std::optional<Datum> FromReal(double number, const Field& to) {
  if (to.type == Type::kBoolean) return Datum::Of(number != 0);
  if (to.type == Type::kFloat) return Datum{static_cast<double>(static_cast<float>(number))};
  if (to.type == Type::kDouble) return Datum{number};
  if (to.type == Type::kDecimal)
    return std::isfinite(number) ? Wrap(Decimal::Parse(WriteReal(number, Type::kDouble), to))
                                 : Datum();
  if (to.type == Type::kTimestamp) number *= kMicrosPerSecond;
  if (!(std::abs(number) <= 0x1p63)) return std::nullopt;
  return FitInteger(Truncate(number), IsInteger(to.type) ? to.type : Type::kLong);
}

std::optional<Datum> FromDecimal(Decimal number, const Field& to) {
  if (to.type == Type::kBoolean) return Datum::Of(number.unscaled != 0);
  if (to.type == Type::kDecimal) return Wrap(number.Round(to));
  // Through text, the result is rounded only once.
  if (IsReal(to.type)) return FromText(number.ToString(), to);
  const bool is_time = to.type == Type::kTimestamp;
  return FitInteger(number.Round(DecimalType(38, is_time ? 6 : 0), Rounding::kTowardsZero),
                    is_time ? Type::kLong : to.type);
}

std::optional<Datum> FromInteger(int64_t number, const Field& to) {
  if (IsInteger(to.type)) return FitInteger(number, to.type);
  if (to.type == Type::kFloat) return Datum{static_cast<double>(static_cast<float>(number))};
  if (to.type == Type::kDouble) return Datum{static_cast<double>(number)};
  if (to.type != Type::kTimestamp) return FromDecimal({number}, to);
  const Unscaled micros = Unscaled{number} * kMicrosPerSecond;
  return FitInteger(std::clamp<Unscaled>(micros, INT64_MIN, INT64_MAX), Type::kLong);
}

std::optional<Datum> FromTimestamp(int64_t micros, const Field& to) {
  if (IsTimestamp(to.type)) return Datum{micros};
  if (to.type == Type::kDate) return Datum{FloorDiv(micros, kMicrosPerDay)};
  if (IsInteger(to.type)) return FitInteger(FloorDiv(micros, kMicrosPerSecond), to.type);
  return FromReal(static_cast<double>(micros) / kMicrosPerSecond, to);
}

std::optional<Datum> CastParts(const Datum::List& items, const Field& from, const Field& to) {
  Datum::List parts;
  for (const auto& [i, item] : std::views::enumerate(items)) {
    const size_t child = from.type == Type::kStruct ? i : 0;
    auto part =
        from.type == Type::kMap
            ? CastParts(item.items(), {.type = Type::kStruct, .children = from.children}, to)
            : TryCast(item, from.children[child], to.children[child]);
    if (!part) return std::nullopt;
    parts.push_back(*std::move(part));
  }
  return Datum{std::move(parts)};
}

bool HasText(const Field& type) {
  return type.type != Type::kVariant && type.type <= Type::kMap &&
         std::ranges::all_of(type.children, HasText);
}

}  // namespace

bool HasOrder(const Field& type) {
  return type.type != Type::kMap && type.type != Type::kVariant &&
         std::ranges::all_of(type.children, HasOrder);
}

bool CanCast(const Field& from, const Field& to) {
  if (from.type == Type::kVoid) return true;
  if (from.type == to.type) return std::ranges::equal(from.children, to.children, CanCast);
  if (to.type == Type::kString) return HasText(from);
  if (from.type == Type::kString) return to.type < Type::kVoid;
  if (IsTime(from.type) && IsTime(to.type)) return true;
  const auto meets_numbers = [](Type type) {
    return IsNumber(type) || type == Type::kBoolean || type == Type::kTimestamp;
  };
  return meets_numbers(from.type) && meets_numbers(to.type) &&
         (IsNumber(from.type) || IsNumber(to.type));
}

bool KeepsOrder(const Field& from, const Field& to) {
  return (IsTime(from.type) && IsTime(to.type)) ||
         (IsNumber(from.type) && !IsReal(from.type) && IsNumber(to.type));
}

std::optional<Datum> TryCast(const Datum& value, const Field& from, const Field& to) {
  if (value.is_null()) return value;
  if (to.type == Type::kString) return Datum{ToText(value, from)};
  if (!from.children.empty()) return CastParts(value.items(), from, to);
  if (from.type == Type::kDecimal) return FromDecimal({value.unscaled(), from.scale}, to);
  if (from.type == to.type || from.type == Type::kDays) return value;
  if (from.type == Type::kString) return FromText(value.text(), to);
  if (from.type == Type::kDate) return Wrap(ToTimestamp(value.integer()));
  if (IsTimestamp(from.type)) return FromTimestamp(value.integer(), to);
  return IsReal(from.type) ? FromReal(value.real(), to) : FromInteger(value.integer(), to);
}

Datum CastOrNull(const Datum& value, const Field& from, const Field& to) {
  if (value.is_null() || from.children.empty() || to.type == Type::kString)
    return TryCast(value, from, to).value_or(Datum());
  Datum::List parts;
  for (const auto& [i, item] : std::views::enumerate(value.items())) {
    const size_t child = from.type == Type::kStruct ? i : 0;
    if (from.type != Type::kMap) {
      parts.push_back(CastOrNull(item, from.children[child], to.children[child]));
      continue;
    }
    // A key cannot be NULL, so a bad one fails.
    parts.push_back({Datum::List{Cast(item.items()[0], from.children[0], to.children[0]),
                                 CastOrNull(item.items()[1], from.children[1], to.children[1])}});
  }
  return {std::move(parts)};
}

Datum Cast(const Datum& value, const Field& from, const Field& to) {
  if (auto result = TryCast(value, from, to)) return *std::move(result);
  throw BadValue(Format(
      "A value of the type {} cannot be cast to {}, and is withheld here. Check the literals. For "
      "a column, use try_cast, which gives NULL for such a value.",
      TypeName(from), TypeName(to)));
}

std::optional<Datum> FitInteger(std::optional<Unscaled> number, Type type) {
  const int bits = 8 << (std::to_underlying(type) - std::to_underlying(Type::kByte));
  const Unscaled limit = Unscaled{1} << (bits - 1);
  if (!number || *number < -limit || *number >= limit) return std::nullopt;
  return Datum{static_cast<int64_t>(*number)};
}

int64_t Truncate(double number) {
  if (std::abs(number) < 0x1p63) return static_cast<int64_t>(number);
  if (std::isnan(number)) return 0;
  return number < 0 ? INT64_MIN : INT64_MAX;
}

std::string WriteReal(double number, Type type) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-3 && std::abs(number) < 1e7);
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 40> buffer{};
  const auto written =
      type == Type::kFloat
          ? std::to_chars(buffer.begin(), buffer.end(), static_cast<float>(number), format)
          : std::to_chars(buffer.begin(), buffer.end(), number, format);
  const auto parts = Split({buffer.begin(), written.ptr}, 'e');
  std::string text = Format("{}{}", parts[0], parts[0].contains('.') ? "" : ".0");
  return is_plain ? text : Format("{}E{}", text, std::stoi(std::string(parts[1])));
}

std::string_view TrimControls(std::string_view text) {
  const auto is_blank = [](unsigned char c) { return c <= ' ' || c == 0x7F; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace lakesweep::expr
