#pragma once

#include <optional>
#include <string_view>

#include "base/time.h"

namespace lakesweep::ingest {

// Whether MatchTime knows all the letters of a pattern such as Spark's `dd/MM/yyyy HH:mm[:ss]`.
bool IsTimePattern(std::string_view pattern);
std::optional<WrittenTime> MatchTime(std::string_view pattern, std::string_view text);

struct GuessedTime {
  std::optional<WrittenTime> time;
  // It is a date, but which one depends on the order of its parts.
  bool is_ambiguous = false;
};
// ISO 8601, or another common spelling that can mean only one day.
GuessedTime GuessTime(std::string_view text);

}  // namespace lakesweep::ingest
