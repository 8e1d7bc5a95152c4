#include "expr/calendar.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "expr/casts.h"

namespace lakesweep::expr {
namespace {

// The calendar repeats after 400 years, which brings any date into std::chrono's range.
constexpr int64_t kDaysPerEra = 146'097;

std::chrono::year_month InFirstEra(const CivilDate& date) {
  return std::chrono::year(static_cast<int>(FloorMod(date.year, 400))) /
         static_cast<int>(date.month);
}

bool EatChar(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view EatDigits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::ranges::find_if_not(text, IsDigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

// All the digits that come next. -1 unless their count is in the range.
int64_t EatField(std::string_view& text, size_t least = 1, size_t most = 2) {
  const std::string_view digits = EatDigits(text);
  if (digits.size() < least || digits.size() > most) return -1;
  return ParseNumber<int64_t>(digits).value_or(-1);
}

// More text may follow only a whole date, after a space or a T, which is consumed too.
std::optional<int64_t> EatDate(std::string_view& text, size_t year_digits) {
  const bool is_negative = EatChar(text, '-');
  if (!is_negative) EatChar(text, '+');
  CivilDate date{EatField(text, 4, year_digits)};
  if (date.year < 0) return std::nullopt;
  if (is_negative) date.year = -date.year;
  if (EatChar(text, '-')) {
    date.month = EatField(text);
    if (EatChar(text, '-')) {
      date.day = EatField(text);
      if (EatChar(text, ' ') || EatChar(text, 'T')) return date.ToDays();
    }
  }
  return text.empty() ? date.ToDays() : std::nullopt;
}

// `+2`, `+02:00`, `+0200` or `+02:00:30`, in seconds.
std::optional<int64_t> ReadOffset(std::string_view text) {
  const bool is_behind = EatChar(text, '-');
  if (!is_behind && !EatChar(text, '+')) return std::nullopt;
  std::array<int64_t, 3> parts = {};
  if (text.contains(':')) {
    parts[0] = EatField(text);
    parts[1] = EatChar(text, ':') ? EatField(text) : -1;
    if (EatChar(text, ':')) parts[2] = EatField(text, 2);
  } else {
    if (text.empty() || text.size() > 6 || (text.size() > 1 && text.size() % 2 != 0))
      return std::nullopt;
    for (size_t i = 0; !text.empty(); ++i) {
      std::string_view pair = text.substr(0, 2);
      text.remove_prefix(pair.size());
      parts.at(i) = EatField(pair, pair.size());
    }
  }
  const int64_t seconds = (parts[0] * 3600) + (parts[1] * 60) + parts[2];
  if (!text.empty() || std::ranges::min(parts) < 0 || parts[1] > 59 || parts[2] > 59 ||
      seconds > 18 * 3600)
    return std::nullopt;
  return is_behind ? -seconds : seconds;
}

// The offset in seconds of the zone `name` at the reading `micros`.
std::optional<int64_t> OffsetOf(std::string_view name, int64_t micros) {
  if (name == "Z") return 0;
  for (const std::string_view prefix : {"UTC", "GMT", "UT", ""}) {
    if (name == prefix) return 0;
    if (!name.starts_with(prefix)) continue;
    if (const auto offset = ReadOffset(name.substr(prefix.size()))) return offset;
  }
  // Java has its own meanings for these.
  if (name.size() == 3 && name.ends_with('T') && Upper(name) == name)
    throw BadValue("A time has an abbreviated zone, which is ambiguous. Match it as text.");
  try {
    const std::chrono::local_seconds reading(
        std::chrono::seconds(FloorDiv(micros, kMicrosPerSecond)));
    return std::chrono::locate_zone(name)->get_info(reading).first.offset.count();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

bool IsTimeOfDay(std::string_view text) {
  const bool is_marked = EatChar(text, 'T');
  return EatField(text) >= 0 && (text.starts_with(':') || (is_marked && text.empty()));
}

}  // namespace

CivilDate CivilDate::FromDays(int64_t days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(FloorMod(days, kDaysPerEra)))};
  return {static_cast<int>(date.year()) + (400 * FloorDiv(days, kDaysPerEra)),
          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())};
}

int64_t CivilDate::last_day() const {
  return static_cast<unsigned>((InFirstEra(*this) / std::chrono::last).day());
}

std::optional<int64_t> CivilDate::ToDays() const {
  if (!std::in_range<int32_t>(year) || month < 1 || month > 12 || day < 1 || day > last_day())
    return std::nullopt;
  const int64_t days =
      std::chrono::sys_days(InFirstEra(*this) / static_cast<int>(day)).time_since_epoch().count() +
      (kDaysPerEra * FloorDiv(year, 400));
  return std::in_range<int32_t>(days) ? std::optional(days) : std::nullopt;
}

int64_t DayOfYear(int64_t days) {
  const int64_t in_era = FloorMod(days, kDaysPerEra);
  return in_era - CivilDate{CivilDate::FromDays(in_era).year}.ToDays().value() + 1;
}

std::optional<int64_t> AddMonths(int64_t days, int64_t months) {
  CivilDate date = CivilDate::FromDays(days);
  date.year += FloorDiv(date.month - 1 + months, 12);
  date.month = FloorMod(date.month - 1 + months, 12) + 1;
  date.day = std::min(date.day, date.last_day());
  return date.ToDays();
}

std::optional<int64_t> ToTimestamp(std::optional<int64_t> days, int64_t micros) {
  const Unscaled sum = (Unscaled{days.value_or(0)} * kMicrosPerDay) + micros;
  if (!days || sum < INT64_MIN || sum > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(sum);
}

std::optional<int64_t> ReadDate(std::string_view text) {
  text = TrimControls(text);
  return EatDate(text, 7);
}

std::optional<int64_t> ReadTimestamp(std::string_view text, WrittenZone zone) {
  text = TrimControls(text);
  if (zone == WrittenZone::kApplied && IsTimeOfDay(text))
    throw BadValue("A time has no date, and Spark would take today's. Match it as text.");
  const bool ends_in_digit = !text.empty() && IsDigit(text.back());
  const auto days = EatDate(text, 6);
  if (text.empty()) return ends_in_digit ? ToTimestamp(days) : std::nullopt;

  const int64_t hour = EatField(text);
  const int64_t minute = EatChar(text, ':') ? EatField(text) : 0;
  const bool has_seconds = EatChar(text, ':');
  const int64_t second = has_seconds ? EatField(text) : 0;
  std::string fraction(has_seconds && EatChar(text, '.') ? EatDigits(text) : "");
  fraction.resize(6, '0');
  if (std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 59 ||
      (!has_seconds && !text.empty()))
    return std::nullopt;
  const int64_t time = (((hour * 3600) + (minute * 60) + second) * kMicrosPerSecond) +
                       ParseNumber<int64_t>(fraction).value();
  const auto reading = ToTimestamp(days, time);
  if (!reading || text.empty()) return reading;
  const auto offset = OffsetOf(TrimControls(text), *reading);
  if (!offset) return std::nullopt;
  return zone == WrittenZone::kIgnored ? reading
                                       : ToTimestamp(days, time - (*offset * kMicrosPerSecond));
}

std::string WriteYear(int64_t year, size_t width) {
  const std::string digits = Format("{:0{}}", std::abs(year), width);
  if (year < 0) return "-" + digits;
  return width >= 4 && digits.size() > width ? "+" + digits : digits;
}

std::string WriteDate(int64_t days) {
  const CivilDate date = CivilDate::FromDays(days);
  return Format("{}-{:02}-{:02}", WriteYear(date.year, 4), date.month, date.day);
}

std::string WriteTimestamp(int64_t micros) {
  std::string text = Format("{} {:%T}", WriteDate(FloorDiv(micros, kMicrosPerDay)),
                            Duration(FloorMod(micros, kMicrosPerDay)));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace lakesweep::expr
