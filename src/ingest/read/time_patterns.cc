#include "ingest/read/time_patterns.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep::ingest {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});

bool IsLetter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

class TimeMatcher {
 public:
  explicit TimeMatcher(std::string_view text) : rest_(text) {}

  bool Match(std::string_view pattern) {
    while (!pattern.empty()) {
      const char letter = pattern[0];
      size_t length = 1;
      if (letter == '[') {
        for (int depth = 1; length < pattern.size() && depth > 0; ++length)
          depth += (pattern[length] == '[' ? 1 : 0) - (pattern[length] == ']' ? 1 : 0);
        if (TimeMatcher tried = *this; tried.Match(pattern.substr(1, length - 2))) *this = tried;
      } else if (letter == '\'') {
        length = std::min(pattern.find('\'', 1), pattern.size() - 1) + 1;
        if (!Eat(length == 2 ? "'" : pattern.substr(1, length - 2))) return false;
      } else if (IsLetter(letter)) {
        length = std::min(pattern.find_first_not_of(letter), pattern.size());
        if (!MatchField(letter, length)) return false;
      } else if (!Eat(pattern.substr(0, 1))) {
        return false;
      }
      pattern.remove_prefix(length);
    }
    return true;
  }

  std::optional<WrittenTime> Finish() const {
    namespace chrono = std::chrono;
    const chrono::year_month_day date = chrono::year(year_) / month_ / day_;
    if (!rest_.empty() || !date.ok() || hour_ > (afternoon_ ? 12 : 23) || minute_ > 59 ||
        second_ > 59)
      return std::nullopt;
    const int hour = afternoon_ ? (hour_ % 12) + (*afternoon_ ? 12 : 0) : hour_;
    return WrittenTime{chrono::sys_days(date) +
                           chrono::seconds((hour * 3600) + (minute_ * 60) + second_) +
                           Duration(micros_),
                       offset_};
  }

 private:
  bool Eat(std::string_view word) {
    if (!EqualsIgnoreCase(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view TakeWhile(bool (*accepts)(char), size_t most = SIZE_MAX) {
    const std::string_view taken(rest_.begin(),
                                 std::ranges::find_if_not(rest_.substr(0, most), accepts));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool EatNumber(size_t least, size_t most, int& number) {
    const std::string_view digits = TakeWhile(IsDigit, most);
    number = ParseNumber<int>(digits).value_or(0);
    return digits.size() >= least;
  }

  bool EatMonthName() {
    const std::string name = Lower(TakeWhile(IsLetter));
    const auto* month =
        std::ranges::find_if(kMonths, [&](auto full) { return full.starts_with(name); });
    month_ = static_cast<int>(month - kMonths.begin()) + 1;
    return name.size() >= 3 && month != kMonths.end();
  }

  bool EatOffset() {
    if (Eat("UTC") || Eat("GMT") || Eat("Z")) offset_ = Duration(0);
    if (!rest_.starts_with('+') && !rest_.starts_with('-')) return offset_.has_value();
    const int sign = Eat("-") || !Eat("+") ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    if (!EatNumber(2, 2, hours) || !EatNumber(Eat(":") ? 2 : 0, 2, minutes)) return false;
    offset_ = sign * std::chrono::minutes((60 * hours) + minutes);
    return hours <= 18 && minutes < 60;
  }

  bool MatchField(char letter, size_t count) {
    const size_t least = std::min<size_t>(count, 2);
    switch (letter) {
      case 'y':
        // As in Spark, two digits are a year of this century.
        return count == 2 ? EatNumber(2, 2, year_) && (year_ += 2000) > 0 : EatNumber(4, 4, year_);
      case 'M':
        return count > 2 ? EatMonthName() : EatNumber(least, 2, month_);
      case 'd':
        return EatNumber(least, 2, day_);
      case 'H':
      case 'h':
        return EatNumber(least, 2, hour_);
      case 'm':
        return EatNumber(least, 2, minute_);
      case 's':
        return EatNumber(least, 2, second_);
      case 'S': {
        const std::string digits(TakeWhile(IsDigit, 9));
        micros_ = ParseNumber<int>((digits + "000000").substr(0, 6)).value_or(0);
        return !digits.empty();
      }
      case 'a':
        afternoon_ = Eat("PM");
        return *afternoon_ || Eat("AM");
      case 'E':
        return TakeWhile(IsLetter).size() >= 3;
      default:
        return EatOffset();
    }
  }

  std::string_view rest_;
  int year_ = 1970;
  int month_ = 1;
  int day_ = 1;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int micros_ = 0;
  std::optional<bool> afternoon_;
  std::optional<Duration> offset_;
};

std::optional<WrittenTime> MatchDateAndTime(std::string_view date, std::string_view text) {
  TimeMatcher matcher(text);
  if (!matcher.Match(date) || !matcher.Match("[[,]['T'][ ]H:mm[:ss[.S][,S]][[ ]a][[ ]X]]"))
    return std::nullopt;
  return matcher.Finish();
}

}  // namespace

bool IsTimePattern(std::string_view pattern) {
  bool quoted = false;
  int depth = 0;
  for (const char c : pattern) {
    quoted = quoted != (c == '\'');
    if (quoted) continue;
    depth += (c == '[' ? 1 : 0) - (c == ']' ? 1 : 0);
    if (depth < 0 || depth > 8 || (IsLetter(c) && !std::string_view("yMdHhmsSaEXxZz").contains(c)))
      return false;
  }
  return !quoted && depth == 0 && pattern.contains('y') && pattern.contains('M');
}

std::optional<WrittenTime> MatchTime(std::string_view pattern, std::string_view text) {
  TimeMatcher matcher(text);
  return matcher.Match(pattern) ? matcher.Finish() : std::nullopt;
}

GuessedTime GuessTime(std::string_view text) {
  if (const auto time = ParseTime(text)) return {time};
  for (const char* date : {"yyyy-M-d", "yyyy/M/d", "yyyy.M.d", "d.M.yyyy", "[E, ]d MMM yyyy",
                           "d-MMM-yyyy", "[E, ]MMM d[,] yyyy"}) {
    if (const auto time = MatchDateAndTime(date, text)) return {time};
  }
  for (const char mark : {'/', '-'}) {
    const auto day_first = MatchDateAndTime(Format("d{0}M{0}yyyy", mark), text);
    const auto month_first = MatchDateAndTime(Format("M{0}d{0}yyyy", mark), text);
    if (day_first && month_first && day_first->reading != month_first->reading)
      return {.is_ambiguous = true};
    if (day_first || month_first) return {day_first ? day_first : month_first};
  }
  for (const char* date : {"d/M/yy", "M/d/yy", "d.M.yy", "d-M-yy", "M-d-yy", "d-MMM-yy"}) {
    if (MatchDateAndTime(date, text)) return {.is_ambiguous = true};
  }
  return {};
}

}  // namespace lakesweep::ingest
