#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace lakesweep {

// Table properties and session settings.
using Properties = std::map<std::string, std::string, std::less<>>;

// Keys are matched ignoring case. A value that is present but malformed throws: guessing a
// default could shorten a retention.
std::optional<std::string> FindProperty(const Properties& properties, std::string_view key);
std::optional<bool> BoolProperty(const Properties& properties, std::string_view key);
std::optional<int64_t> IntegerProperty(const Properties& properties, std::string_view key,
                                       int64_t min, int64_t max);
// Bytes, as in `104857600` or `100mb`.
std::optional<int64_t> SizeProperty(const Properties& properties, std::string_view key);
std::optional<Duration> IntervalProperty(const Properties& properties, std::string_view key);
std::optional<TimeZone> ZoneProperty(const Properties& properties, std::string_view key);
std::optional<double> FractionProperty(const Properties& properties, std::string_view key);

// Replaces or removes `key`, however it was spelled before.
void SetProperty(Properties& properties, std::string_view key, std::string value);
void EraseProperty(Properties& properties, std::string_view key);

}  // namespace lakesweep
