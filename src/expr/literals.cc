#include "expr/literals.h"

#include <arrow/util/string.h>

#include "base/text.h"
#include "base/time.h"
#include "expr/casts.h"

namespace lakesweep::expr {
namespace {

using TokenKind = Token::Kind;

Syntax MakeLiteral(Field type, Datum value) {
  return {.type = std::move(type), .value = std::move(value)};
}

std::optional<Syntax> ReadAs(const Field& type, const std::string& text) {
  return TryCast({text}, {.type = Type::kString}, type).transform([&](Datum value) {
    return MakeLiteral(type, std::move(value));
  });
}

std::optional<Syntax> ReadDecimal(const std::string& digits) {
  const size_t point = std::min(digits.find('.'), digits.size());
  const auto scale = static_cast<int>(digits.size() - std::min(point + 1, digits.size()));
  const auto whole = static_cast<int>(point - std::min(digits.find_first_not_of("-0"), point));
  if (whole + scale > 38 || digits.contains('e')) return std::nullopt;
  return ReadAs({.type = Type::kDecimal, .precision = std::max(whole + scale, 1), .scale = scale},
                digits);
}

std::optional<Syntax> ReadNumber(const std::string& text) {
  const size_t end = text.find_last_of("0123456789.") + 1;
  const std::string digits = text.substr(0, end);
  const std::string suffix = text.substr(end);
  if (suffix == "y") return ReadAs({.type = Type::kByte}, digits);
  if (suffix == "s") return ReadAs({.type = Type::kShort}, digits);
  if (suffix == "l") return ReadAs({.type = Type::kLong}, digits);
  if (suffix == "bd") return ReadDecimal(digits);
  if (!suffix.empty() || digits.contains('e')) {
    auto real = ReadAs({.type = suffix == "f" ? Type::kFloat : Type::kDouble}, digits);
    return real && std::isfinite(real->value.real()) ? real : std::nullopt;
  }
  return ReadAs({.type = Type::kInt}, digits)
      .or_else([&] { return ReadAs({.type = Type::kLong}, digits); })
      .or_else([&] { return ReadDecimal(digits); });
}

std::optional<Syntax> ReadBytes(std::string hex) {
  if (hex.size() % 2 != 0) hex.insert(0, "0");
  std::string bytes(hex.size() / 2, '\0');
  if (!arrow::ParseHexValues(hex, reinterpret_cast<uint8_t*>(bytes.data())).ok())
    return std::nullopt;
  return MakeLiteral({.type = Type::kBinary}, {std::move(bytes)});
}

class IntervalSum {
 public:
  // Returns false if they are not a number and a unit, or the sum is too large.
  bool Add(std::string_view amount, std::string_view unit_name) {
    const auto unit = TimeUnit::Find(unit_name);
    // Only seconds take a fraction.
    const int scale = unit && unit->micros == 1'000'000 ? 6 : 0;
    const auto count = TryCast({std::string(amount)}, {.type = Type::kString},
                               {.type = Type::kDecimal, .precision = 18, .scale = scale});
    if (!unit || !count || (scale == 0 && amount.contains('.'))) return false;
    std::optional<Unscaled>& sum = unit->months > 0 ? months_ : micros_;
    sum = sum.value_or(0) + (count->unscaled() * (scale > 0 ? 1 : unit->months + unit->micros));
    has_time_ = has_time_ || unit->micros % kMicrosPerDay != 0;
    return std::max(*sum, -*sum) <= (unit->months > 0 ? INT32_MAX : INT64_MAX);
  }

  // As in `'1 12:30' DAY TO MINUTE`.
  bool AddFields(std::string text, std::string_view first, std::string_view last) {
    static constexpr std::array<std::string_view, 6> kFields = {"year", "month",  "day",
                                                                "hour", "minute", "second"};
    static constexpr std::array kLimits = {0, 12, 0, 24, 60, 60};
    const std::string sign = text.starts_with('-') ? "-" : "";
    std::ranges::replace_if(text, [](char c) { return c == '-' || c == ':'; }, ' ');
    const auto from = std::ranges::find(kFields, Lower(first)) - kFields.begin();
    const auto to = std::ranges::find(kFields, Lower(last)) - kFields.begin();
    const auto amounts = Split(text, ' ');
    if (to <= from || to == std::ssize(kFields) || std::ssize(amounts) != to - from + 1)
      return false;
    return std::ranges::all_of(std::views::iota(from, to + 1), [&](ptrdiff_t field) {
      const std::string_view amount = amounts[field - from];
      return (field == from || ParseNumber<double>(amount) < kLimits.at(field)) &&
             Add(sign + std::string(amount), kFields.at(field));
    });
  }

  std::optional<Syntax> Finish() const {
    if (months_.has_value() == micros_.has_value()) return std::nullopt;
    if (months_) return MakeLiteral({.type = Type::kMonths}, {static_cast<int64_t>(*months_)});
    return MakeLiteral({.type = has_time_ ? Type::kMicros : Type::kDays},
                       {static_cast<int64_t>(*micros_)});
  }

 private:
  std::optional<Unscaled> months_;
  std::optional<Unscaled> micros_;
  bool has_time_ = false;
};

// The number of tokens in the signed number or string at `ahead`, or 0.
size_t AmountLength(const Cursor& in, size_t ahead) {
  const size_t sign = in.Peek(ahead).IsAny({"-", "+"}) ? 1 : 0;
  const TokenKind kind = in.Peek(ahead + sign).kind;
  return kind == TokenKind::kNumber || kind == TokenKind::kString ? sign + 1 : 0;
}

// `1 DAY 2 HOURS`, `'1' DAY`, `'1 day'` or `'1-6' YEAR TO MONTH`.
std::optional<Syntax> TakeInterval(Cursor& in) {
  const auto sees_pair = [&] {
    const Token& unit = in.Peek(AmountLength(in, 0));
    return AmountLength(in, 0) > 0 && unit.kind == TokenKind::kWord && TimeUnit::Find(unit.text);
  };
  IntervalSum sum;
  if (!sees_pair()) {
    const std::string text = Lower(in.TakeString());
    const auto words = Split(text, ' ');
    size_t next = !words.empty() && words[0] == "interval" ? 1 : 0;
    while (next + 1 < words.size() && sum.Add(words[next], words[next + 1])) next += 2;
    return next == words.size() ? sum.Finish() : std::nullopt;
  }
  do {
    std::string amount = AmountLength(in, 0) == 2 ? in.Take().text : "";
    amount += in.Take().text;
    const std::string& unit = in.Take().text;
    if (!(in.Accept("TO") ? sum.AddFields(amount, unit, in.TakeName()) : sum.Add(amount, unit)))
      return std::nullopt;
  } while (sees_pair());
  return sum.Finish();
}

}  // namespace

std::optional<TimeUnit> TimeUnit::Find(std::string_view name) {
  const std::string lower = Lower(name);
  if (IsAmong(lower, "year years")) return TimeUnit{.months = 12};
  if (IsAmong(lower, "quarter quarters")) return TimeUnit{.months = 3};
  if (IsAmong(lower, "month months")) return TimeUnit{.months = 1};
  return ParseInterval("1 " + lower).transform([](Duration length) {
    return TimeUnit{.micros = length.count()};
  });
}

std::optional<Syntax> AcceptLiteral(Cursor& in) {
  const Token& first = in.Peek();
  const auto require = [&](std::optional<Syntax> literal, std::string_view problem) {
    if (!literal) throw SyntaxError(first.line, problem);
    return literal;
  };
  if (first.kind == TokenKind::kString) {
    std::string text;
    while (in.Peek().kind == TokenKind::kString) text += in.Take().text;
    return MakeLiteral({.type = Type::kString}, {std::move(text)});
  }
  if (in.Peek(first.Is("-") ? 1 : 0).kind == TokenKind::kNumber) {
    const std::string sign = in.Accept("-") ? "-" : "";
    return require(ReadNumber(sign + Lower(in.Take().text)), "a number does not fit its type");
  }
  if (first.kind != TokenKind::kWord) return std::nullopt;
  if (in.Accept("NULL")) return Syntax();
  if (first.IsAny({"true", "false"}))
    return MakeLiteral({.type = Type::kBoolean}, Datum::Of(in.Take().Is("true")));

  // A column may be called `interval`, as in `interval - 1 > 0`.
  const size_t amount = first.Is("interval") ? AmountLength(in, 1) : 0;
  if (amount == 1 || (amount == 2 && TimeUnit::Find(in.Peek(3).text))) {
    in.Take();
    return require(TakeInterval(in),
                   "an interval needs years and months, or else weeks to microseconds, as in "
                   "INTERVAL 30 DAYS");
  }
  if (in.Peek(1).kind != TokenKind::kString) return std::nullopt;
  if (in.Accept("X"))
    return require(ReadBytes(Upper(in.Take().text)), "X'…' needs hexadecimal digits");
  const auto type = ParseSimpleType(first.text);
  if (!type || !IsTime(type->type)) return std::nullopt;
  in.Take();
  // The binder casts it, since `DATE 'today'` needs the time.
  return Syntax{.kind = Syntax::Kind::kCast,
                .name = "cast",
                .args = {MakeLiteral({.type = Type::kString}, {in.Take().text})},
                .type = *type};
}

}  // namespace lakesweep::expr
