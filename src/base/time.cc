#include "base/time.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep {
namespace {

namespace chrono = std::chrono;

bool Eat(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

size_t LeadingDigits(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
}

// Returns -1 where there is no number in range.
int EatNumber(std::string_view& text, size_t max_digits, int max_value) {
  const size_t digits = std::min(LeadingDigits(text), max_digits);
  int number = digits == 0 ? -1 : 0;
  for (const char digit : text.substr(0, digits)) number = (10 * number) + (digit - '0');
  text.remove_prefix(digits);
  return number <= max_value ? number : -1;
}

std::optional<chrono::sys_days> EatDate(std::string_view& text) {
  Eat(text, '+');
  if (LeadingDigits(text) < 4) return std::nullopt;
  const int year = EatNumber(text, 5, 32767);
  const int month = Eat(text, '-') ? EatNumber(text, 2, 12) : -1;
  const int day = Eat(text, '-') ? EatNumber(text, 2, 31) : -1;
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  const auto date = chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return date;
}

std::optional<Duration> EatTimeOfDay(std::string_view& text) {
  const int hour = EatNumber(text, 2, 23);
  const int minute = Eat(text, ':') ? EatNumber(text, 2, 59) : -1;
  const int second = Eat(text, ':') ? EatNumber(text, 2, 59) : 0;
  if (hour < 0 || minute < 0 || second < 0) return std::nullopt;
  Duration time = chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second);
  if (Eat(text, '.')) {
    const size_t digits = LeadingDigits(text);
    int micros = 0;
    for (size_t i = 0; i < 6; ++i) micros = (10 * micros) + (i < digits ? text[i] - '0' : 0);
    text.remove_prefix(digits);
    time += Duration(micros);
  }
  return time;
}

std::optional<Duration> ParseOffset(std::string_view text) {
  if (text == "Z" || text == "UTC") return Duration(0);
  const bool behind = Eat(text, '-');
  if (!behind && !Eat(text, '+')) return std::nullopt;
  const int hour = EatNumber(text, 2, 18);
  const int minute = Eat(text, ':') || !text.empty() ? EatNumber(text, 2, 59) : 0;
  const int second = Eat(text, ':') ? EatNumber(text, 2, 59) : 0;
  if (hour < 0 || minute < 0 || second < 0 || !text.empty()) return std::nullopt;
  const Duration offset = chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second);
  return behind ? -offset : offset;
}

constexpr std::array<std::pair<std::string_view, Duration>, 7> kUnits{{
    {"week", chrono::weeks(1)},
    {"day", chrono::days(1)},
    {"hour", chrono::hours(1)},
    {"minute", chrono::minutes(1)},
    {"second", chrono::seconds(1)},
    {"millisecond", chrono::milliseconds(1)},
    {"microsecond", Duration(1)},
}};

}  // namespace

int64_t ToMillis(Instant instant) {
  return chrono::floor<chrono::milliseconds>(instant).time_since_epoch().count();
}

Instant FromMillis(int64_t millis) {
  constexpr int64_t kLimit = 4 * kMaxDays * (kMicrosPerDay / 1000);
  return Instant(chrono::milliseconds(std::clamp(millis, -kLimit, kLimit)));
}

std::optional<WrittenTime> ParseTime(std::string_view text) {
  const auto date = EatDate(text);
  if (!date) return std::nullopt;
  if (text.empty()) return WrittenTime{*date, std::nullopt};
  if (!Eat(text, 'T') && !Eat(text, ' ')) return std::nullopt;
  const auto time = EatTimeOfDay(text);
  if (!time) return std::nullopt;
  if (text.empty()) return WrittenTime{*date + *time, std::nullopt};
  const auto offset = ParseOffset(Trim(text));
  if (!offset) return std::nullopt;
  return WrittenTime{*date + *time, offset};
}

std::string FormatDate(Instant instant) { return Format("{:%F}", instant); }

std::string FormatTime(Instant instant) {
  std::string text = Format("{:%FT%T}", instant);
  if (text.ends_with(".000000")) return text.substr(0, text.size() - 7);
  if (text.ends_with("000")) return text.substr(0, text.size() - 3);
  return text;
}

std::optional<Duration> ParseInterval(std::string_view text) {
  const std::string lower = Lower(Trim(text));
  auto words = Split(lower, ' ');
  if (!words.empty() && words.front() == "interval") words.erase(words.begin());
  if (words.empty() || words.size() % 2 != 0) return std::nullopt;
  Duration total(0);
  for (size_t i = 0; i < words.size(); i += 2) {
    std::string_view name = words[i + 1];
    if (name.ends_with('s')) name.remove_suffix(1);
    const auto* unit = std::ranges::find(kUnits, name, [](const auto& u) { return u.first; });
    const auto count = ParseNumber<int64_t>(words[i]);
    if (unit == kUnits.end() || !count || *count < 0) return std::nullopt;
    if (*count > (chrono::days(kMaxDays) - total) / unit->second) return std::nullopt;
    total += *count * unit->second;
  }
  return total;
}

std::string FormatInterval(Duration duration) {
  if (duration == Duration(0)) return "0 hours";
  const auto* unit = std::find_if(kUnits.begin() + 1, kUnits.end(), [&](const auto& u) {
    return duration % u.second == Duration(0);
  });
  return Count(duration / unit->second, unit->first);
}

std::optional<TimeZone> TimeZone::Find(std::string_view name) {
  TimeZone zone;
  if (const auto offset = ParseOffset(Upper(name))) {
    zone.offset_ = *offset;
    return zone;
  }
  try {
    zone.zone_ = chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return zone;
}

Instant TimeZone::LatestInstantOf(Instant reading) const {
  if (zone_ == nullptr) return reading - offset_;
  const auto info = zone_->get_info(chrono::local_time<Duration>(reading.time_since_epoch()));
  const bool repeated = info.result == chrono::local_info::ambiguous;
  return reading - (repeated ? info.second.offset : info.first.offset);
}

Instant TimeZone::EarliestInstantOf(Instant reading) const {
  if (zone_ == nullptr) return reading - offset_;
  return zone_->to_sys(chrono::local_time<Duration>(reading.time_since_epoch()),
                       chrono::choose::earliest);
}

Instant TimeZone::ReadingsBefore(Instant instant) const {
  if (zone_ == nullptr) return instant + offset_;
  const Instant reading = instant + zone_->get_info(instant).offset;
  const auto info = zone_->get_info(chrono::local_time<Duration>(reading.time_since_epoch()));
  const bool comes_again =
      info.result == chrono::local_info::ambiguous && instant < info.second.begin;
  return comes_again ? Instant(info.second.begin + info.second.offset) : reading;
}

}  // namespace lakesweep
