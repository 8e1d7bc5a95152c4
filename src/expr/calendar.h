#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

// Dates as days and timestamps as microseconds since 1970, over the whole range that Spark has.
// The calendar is the proleptic Gregorian one, and the zone is UTC.
namespace lakesweep::expr {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;

// For a positive divisor.
inline int64_t FloorMod(int64_t dividend, int64_t divisor) {
  return ((dividend % divisor) + divisor) % divisor;
}
inline int64_t FloorDiv(int64_t dividend, int64_t divisor) {
  return (dividend / divisor) - (dividend % divisor < 0 ? 1 : 0);
}

struct CivilDate {
  static CivilDate FromDays(int64_t days);
  // Nothing if there is no such day, or a DATE cannot hold it.
  std::optional<int64_t> ToDays() const;
  int64_t last_day() const;

  int64_t year = 1970;
  int64_t month = 1;
  int64_t day = 1;
};

// 0 is Monday.
inline int64_t WeekdayOf(int64_t days) { return FloorMod(days + 3, 7); }
// 1 is the first of January.
int64_t DayOfYear(int64_t days);
// A day that the new month lacks becomes its last.
std::optional<int64_t> AddMonths(int64_t days, int64_t months);
// Nothing if a TIMESTAMP cannot hold it.
std::optional<int64_t> ToTimestamp(std::optional<int64_t> days, int64_t micros = 0);

// Spark's casts from and to text. It takes `2024`, `2024-1-5` and `2024-01-05T10:00:00+02:00`.
std::optional<int64_t> ReadDate(std::string_view text);
enum class WrittenZone : uint8_t { kApplied, kIgnored };
std::optional<int64_t> ReadTimestamp(std::string_view text, WrittenZone zone);
std::string WriteDate(int64_t days);
std::string WriteTimestamp(int64_t micros);
// At least `width` digits, with a sign if it is negative or has more than four.
std::string WriteYear(int64_t year, size_t width);

}  // namespace lakesweep::expr
