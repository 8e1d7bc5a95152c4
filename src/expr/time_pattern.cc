#include "expr/time_pattern.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "expr/calendar.h"
#include "expr/datum.h"

namespace lakesweep::expr {
namespace {

using Part = TimePattern::Part;

constexpr auto kMonthNames =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});
constexpr auto kDayNames = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});

std::string_view Spelled(std::string_view name, const Part& part) {
  return part.count == 4 ? name : name.substr(0, 3);
}

// How often a letter may be repeated, or 0 if it is not supported.
size_t MostLetters(char letter, TimePattern::Use use) {
  const auto is_in = [&](std::string_view letters) { return letters.contains(letter); };
  if (letter == 'S') return 9;
  if (is_in("yM")) return 4;
  if (is_in("DXxZ")) return 3;
  if (is_in("dHhKkms")) return 2;
  if (letter == 'a') return 1;
  if (use == TimePattern::Use::kParse) return 0;
  if (letter == 'E') return 4;
  return is_in("Qq") ? 2 : 0;
}

bool IsNumeric(const Part& part) {
  return std::string_view("yDdHhKkms").contains(part.letter) ||
         (part.letter == 'M' && part.count <= 2);
}

// The least and most digits that Java reads for a numeric part.
std::pair<size_t, size_t> WidthOf(const Part& part) {
  if (part.count == 1 || (part.letter == 'y' && part.count > 2)) return {part.count, 19};
  return {part.count, part.letter == 'D' ? 3 : part.count};
}

// Reads a text part by part, and then makes a time of the fields.
class PatternReader {
 public:
  explicit PatternReader(std::string_view text) : rest_(text) {}

  // Reads the first of `parts`. The others tell how many digits to leave.
  bool Read(std::span<const Part> parts) {
    const Part& part = parts[0];
    if (IsNumeric(part)) return ReadNumber(parts);
    switch (part.letter) {
      case 'M':
        for (size_t i = 0; i < kMonthNames.size(); ++i) {
          if (Eat(Spelled(kMonthNames.at(i), part))) return Set('M', static_cast<int64_t>(i) + 1);
        }
        return false;
      case 'a':
        return Eat("AM") ? Set('a', 0) : Eat("PM") && Set('a', 1);
      case 'S': {
        std::string fraction(rest_.substr(0, std::min(CountDigits(), part.count)));
        rest_.remove_prefix(fraction.size());
        return !fraction.empty() &&
               Set('S', ParseNumber<int64_t>(fraction.append(6, '0').substr(0, 6)).value());
      }
      case '\0':
        return Eat(part.text);
      default:
        return ReadOffset(part);
    }
  }

  std::optional<int64_t> Finish() const {
    const auto days = ResolveDate();
    const auto hour = ResolveHour();
    const int64_t minute = field('m').value_or(0);
    const int64_t second = field('s').value_or(0);
    if (!rest_.empty() || !hour || minute > 59 || second > 59) return std::nullopt;
    const int64_t seconds = (*hour * 3600) + (minute * 60) + second - field('X').value_or(0);
    return ToTimestamp(days, (seconds * kMicrosPerSecond) + field('S').value_or(0));
  }

 private:
  const std::optional<int64_t>& field(char letter) const { return fields_.at(letter - 'A'); }

  // A field that comes twice must have one value.
  bool Set(char letter, int64_t value) {
    return std::exchange(fields_.at(letter - 'A'), value).value_or(value) == value;
  }

  bool Eat(std::string_view expected) {
    if (!EqualsIgnoreCase(rest_.substr(0, expected.size()), expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  size_t CountDigits() const { return std::ranges::find_if_not(rest_, IsDigit) - rest_.begin(); }

  std::optional<int64_t> EatNumber(size_t digits) {
    if (digits > CountDigits()) return std::nullopt;
    const auto number = ParseNumber<int64_t>(rest_.substr(0, digits));
    rest_.remove_prefix(digits);
    return number;
  }

  bool ReadNumber(std::span<const Part> parts) {
    const Part& part = parts[0];
    const auto [least, most] = WidthOf(part);
    // In `yyyyMMdd`, the year leaves digits for the fields of fixed width that follow it directly.
    size_t reserved = 0;
    for (const Part& next : parts.subspan(1)) {
      if (!IsNumeric(next) || WidthOf(next).first != WidthOf(next).second) break;
      reserved += next.count;
    }
    const bool is_padded_year = part.letter == 'y' && part.count == 4;
    const bool is_negative = part.letter == 'y' && part.count != 2 && Eat("-");
    const bool has_plus = is_padded_year && !is_negative && Eat("+");
    const size_t digits =
        std::clamp(CountDigits() - std::min(CountDigits(), reserved), least, most);
    // Such a year has a plus exactly if it has more digits than letters.
    if (is_padded_year && !is_negative && has_plus != (digits > least)) return false;
    const auto number = EatNumber(digits);
    if (!number || (is_negative && number == 0)) return false;
    if (part.letter == 'y' && part.count == 2) return Set('y', 2000 + *number);
    return Set(part.letter, is_negative ? -*number : *number);
  }

  // X is `+02` or `+0230`, XX and Z are `+0200`, and XXX is `+02:00`. Only X takes a `Z`.
  bool ReadOffset(const Part& part) {
    if (part.letter == 'X' && Eat("Z")) return Set('X', 0);
    const bool is_behind = Eat("-");
    const auto hours = is_behind || Eat("+") ? EatNumber(2) : std::nullopt;
    const size_t form = part.letter == 'Z' ? 2 : part.count;
    if (!hours || (form == 3 && !Eat(":"))) return false;
    const auto minutes = form == 1 && CountDigits() < 2 ? 0 : EatNumber(2);
    const int64_t offset = (*hours * 3600) + (minutes.value_or(0) * 60);
    return minutes && minutes <= 59 && offset <= 18 * 3600 &&
           Set('X', is_behind ? -offset : offset);
  }

  std::optional<int64_t> ResolveDate() const {
    const CivilDate date{field('y').value_or(1970), field('M').value_or(1), field('d').value_or(1)};
    if (!field('D')) return date.ToDays();
    const auto first = CivilDate{date.year}.ToDays();
    if (!first || field('D') > 366) return std::nullopt;
    const int64_t days = *first + *field('D') - 1;
    const CivilDate found = CivilDate::FromDays(days);
    const bool agrees = found.year == date.year &&
                        field('M').value_or(found.month) == found.month &&
                        field('d').value_or(found.day) == found.day;
    return agrees ? std::optional(days) : std::nullopt;
  }

  std::optional<int64_t> ResolveHour() const {
    const int64_t afternoon = 12 * field('a').value_or(0);
    int64_t hour = afternoon;
    for (const auto& [letter, first, count] : {std::tuple('H', 0, 24), std::tuple('k', 1, 24),
                                               std::tuple('K', 0, 12), std::tuple('h', 1, 12)}) {
      const auto& value = field(letter);
      if (!value) continue;
      if (*value < first || *value >= first + count) return std::nullopt;
      hour = (*value % count) + (count == 12 ? afternoon : 0);
    }
    return field('a') && hour / 12 != field('a') ? std::nullopt : std::optional(hour);
  }

  std::string_view rest_;
  std::array<std::optional<int64_t>, 'z' - 'A' + 1> fields_;
};

std::string WritePart(const Part& part, int64_t micros) {
  const int64_t days = FloorDiv(micros, kMicrosPerDay);
  const CivilDate date = CivilDate::FromDays(days);
  const int64_t seconds = FloorMod(micros, kMicrosPerDay) / kMicrosPerSecond;
  const int64_t hour = seconds / 3600;
  const auto padded = [&](int64_t number) { return Format("{:0{}}", number, part.count); };
  switch (part.letter) {
    case 'y':
      return part.count == 2 ? padded(std::abs(date.year) % 100) : WriteYear(date.year, part.count);
    case 'Q':
    case 'q':
      return padded((date.month + 2) / 3);
    case 'M':
      return part.count <= 2 ? padded(date.month)
                             : std::string(Spelled(kMonthNames.at(date.month - 1), part));
    case 'D':
      return padded(DayOfYear(days));
    case 'd':
      return padded(date.day);
    case 'E':
      return std::string(Spelled(kDayNames.at(WeekdayOf(days)), part));
    case 'a':
      return hour < 12 ? "AM" : "PM";
    case 'H':
      return padded(hour);
    case 'k':
      return padded(((hour + 23) % 24) + 1);
    case 'K':
      return padded(hour % 12);
    case 'h':
      return padded(((hour + 11) % 12) + 1);
    case 'm':
      return padded(seconds / 60 % 60);
    case 's':
      return padded(seconds % 60);
    case 'S':
      return Format("{:06}000", FloorMod(micros, kMicrosPerSecond)).substr(0, part.count);
    case 'X':
      return "Z";
    case 'x':
      return std::array{"+00", "+0000", "+00:00"}.at(part.count - 1);
    case 'Z':
      return "+0000";
    default:
      return part.text;
  }
}

}  // namespace

TimePattern::TimePattern(std::string_view pattern, Use use) {
  const auto unsupported = [](std::string_view what) {
    return EvaluationError(
        Refused("UNSUPPORTED_SQL",
                "A datetime pattern has {}. docs/predicates.md lists what it may have.", what));
  };
  for (bool is_quoted = false; !pattern.empty() || is_quoted;) {
    if (pattern.empty()) throw unsupported("a quote that is not closed");
    const char next = pattern[0];
    size_t length = 1;
    if (pattern.starts_with("''")) {
      parts_.push_back({.text = "'"});
      length = 2;
    } else if (next == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (std::isalpha(static_cast<unsigned char>(next)) != 0 ||
                              std::string_view("[]{}#").contains(next))) {
      length = std::min(pattern.find_first_not_of(next), pattern.size());
      if (length > MostLetters(next, use))
        throw unsupported(pattern.substr(0, std::min(length, 10UZ)));
      parts_.push_back({next, length});
    } else {
      parts_.push_back({.text = std::string(1, next)});
    }
    pattern.remove_prefix(length);
  }
  const auto count_of = [&](std::string_view letters) {
    return std::ranges::count_if(parts_,
                                 [&](const Part& part) { return letters.contains(part.letter); });
  };
  if (use == Use::kParse && count_of("HkKh") > 1) throw unsupported("the hour twice");
  if (use == Use::kParse && count_of("D") > 0 && count_of("y") == 0)
    throw unsupported("a day of the year, but no year");
}

std::optional<int64_t> TimePattern::Parse(std::string_view text) const {
  PatternReader reader(text);
  for (std::span parts = parts_; !parts.empty(); parts = parts.subspan(1)) {
    if (!reader.Read(parts)) return std::nullopt;
  }
  return reader.Finish();
}

std::string TimePattern::Write(int64_t micros) const {
  std::string text;
  for (const Part& part : parts_) text += WritePart(part, micros);
  return text;
}

bool TimePattern::keeps_order() const {
  std::string letters;
  for (const Part& part : parts_) {
    if (part.letter != '\0') letters.append(part.count, part.letter);
  }
  return !parts_.empty() && parts_[0].letter == 'y' &&
         IsAmong(letters, "yyyy yyyyMM yyyyMMdd yyyyMMddHH yyyyMMddHHmm yyyyMMddHHmmss");
}

bool TimePattern::has_offset() const {
  return std::ranges::any_of(
      parts_, [](const Part& part) { return std::string_view("XxZ").contains(part.letter); });
}

}  // namespace lakesweep::expr
