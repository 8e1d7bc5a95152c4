#include "base/properties.h"

#include "base/error.h"
#include "base/text.h"

namespace lakesweep {
namespace {

template <typename Parse>
auto Parsed(const Properties& properties, std::string_view key, std::string_view expected,
            Parse parse) -> decltype(parse("")) {
  const auto text = FindProperty(properties, key);
  if (!text) return std::nullopt;
  auto value = parse(Trim(*text));
  if (!value) {
    throw Failed("INVALID_PROPERTY_VALUE", "{} is '{}', but must be {}.", key, *text, expected);
  }
  return value;
}

}  // namespace

std::optional<std::string> FindProperty(const Properties& properties, std::string_view key) {
  if (const auto exact = properties.find(key); exact != properties.end()) return exact->second;
  for (const auto& [name, value] : properties) {
    if (EqualsIgnoreCase(name, key)) return value;
  }
  return std::nullopt;
}

std::optional<bool> BoolProperty(const Properties& properties, std::string_view key) {
  return Parsed(properties, key, "true or false", ParseBool);
}

std::optional<int64_t> IntegerProperty(const Properties& properties, std::string_view key,
                                       int64_t min, int64_t max) {
  return Parsed(properties, key, Format("a whole number from {} to {}", min, max),
                [&](std::string_view text) {
                  const auto number = ParseNumber<int64_t>(text);
                  return number && *number >= min && *number <= max ? number : std::nullopt;
                });
}

std::optional<int64_t> SizeProperty(const Properties& properties, std::string_view key) {
  return FindProperty(properties, key).transform([&](const std::string& text) {
    const std::string lower = Lower(Trim(text));
    const size_t digits = std::min(lower.find_first_not_of("0123456789"), lower.size());
    const int64_t number = ParseNumber<int64_t>(lower.substr(0, digits)).value_or(0);
    const std::string_view unit = Trim(std::string_view(lower).substr(digits));
    int shift = 0;
    for (const std::string_view names : {"b", "k kb", "m mb", "g gb", "t tb"}) {
      if ((unit.empty() || IsAmong(unit, names)) && number > 0 && number <= INT64_MAX >> shift)
        return number << shift;
      shift += 10;
    }
    throw Failed("INVALID_PROPERTY_VALUE",
                 "{} is '{}', but must be a size such as 134217728 or 128mb.", key, text);
  });
}

std::optional<Duration> IntervalProperty(const Properties& properties, std::string_view key) {
  return Parsed(properties, key, "an interval in weeks or shorter units, such as '7 days'",
                ParseInterval);
}

std::optional<TimeZone> ZoneProperty(const Properties& properties, std::string_view key) {
  return Parsed(properties, key, "a zone such as 'Europe/Paris' or '+02:00'", TimeZone::Find);
}

std::optional<double> FractionProperty(const Properties& properties, std::string_view key) {
  return Parsed(properties, key, "a number from 0 to 1", [](std::string_view text) {
    const auto number = ParseNumber<double>(text);
    return number && *number >= 0 && *number <= 1 ? number : std::nullopt;
  });
}

void SetProperty(Properties& properties, std::string_view key, std::string value) {
  EraseProperty(properties, key);
  properties.emplace(key, std::move(value));
}

void EraseProperty(Properties& properties, std::string_view key) {
  std::erase_if(properties, [&](const auto& entry) { return EqualsIgnoreCase(entry.first, key); });
}

}  // namespace lakesweep
