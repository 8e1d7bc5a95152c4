#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lakesweep {

using Duration = std::chrono::microseconds;
using Instant = std::chrono::sys_time<Duration>;

inline constexpr int64_t kMicrosPerDay = 86'400'000'000;
// Keeps date arithmetic far from overflow; about 2,700 years.
inline constexpr int64_t kMaxDays = 1'000'000;

class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant Now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Instant Now() const override {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
  }
};

class FixedClock final : public Clock {
 public:
  explicit FixedClock(Instant now) : now_(now) {}
  Instant Now() const override { return now_; }
  void Advance(Duration by) { now_ += by; }

 private:
  Instant now_;
};

inline int64_t ToMicros(Instant instant) { return instant.time_since_epoch().count(); }
inline Instant FromMicros(int64_t micros) { return Instant(Duration(micros)); }
inline int64_t ToDays(Instant instant) {
  return std::chrono::floor<std::chrono::days>(instant).time_since_epoch().count();
}
int64_t ToMillis(Instant instant);
// Saturates, since stored values can be anything.
Instant FromMillis(int64_t millis);

// A date and time as written: the wall-clock reading, and its offset from UTC if it has one.
struct WrittenTime {
  Instant reading;
  std::optional<Duration> offset;

  // Takes a zoneless reading as UTC.
  Instant instant() const { return reading - offset.value_or(Duration(0)); }
};

// Reads `YYYY-MM-DD[(T| )hh:mm[:ss[.fraction]][Z|±hh[:mm[:ss]]]]`.
std::optional<WrittenTime> ParseTime(std::string_view text);
std::string FormatDate(Instant instant);
// `YYYY-MM-DDThh:mm:ss[.fraction]` in UTC, with no zone mark and no needless digits.
std::string FormatTime(Instant instant);

// Reads `[interval] 1 week 2 days`. Months and years have no fixed length and are not accepted.
std::optional<Duration> ParseInterval(std::string_view text);
std::string FormatInterval(Duration duration);

// An IANA zone or a fixed offset such as `+02:00`. The process's own zone is never used.
class TimeZone {
 public:
  TimeZone() = default;  // UTC
  static std::optional<TimeZone> Find(std::string_view name);

  // The last instant at which clocks here show `reading`.
  Instant LatestInstantOf(Instant reading) const;
  // The first one, or where clocks skip the reading, the instant at which they do.
  Instant EarliestInstantOf(Instant reading) const;
  // Returns the latest wall-clock time such that all earlier wall-clock times occur only before
  // `instant`. That is the local time of `instant`, unless clocks are about to go back and repeat
  // it; then it is the start of the repeated period.
  Instant ReadingsBefore(Instant instant) const;

 private:
  const std::chrono::time_zone* zone_ = nullptr;
  Duration offset_{0};
};

}  // namespace lakesweep
