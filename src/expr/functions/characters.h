#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

// Text as Unicode code points, which is how Spark counts.
namespace lakesweep::expr {

// The bytes of the first character of a text that is not empty. A stray byte counts as one.
inline size_t FirstCharSize(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  return lead < 0xC2 || lead > 0xF4 ? 1 : std::min<size_t>(std::countl_one(lead), text.size());
}

inline std::string_view EatCharacter(std::string_view& text) {
  const std::string_view first = text.substr(0, FirstCharSize(text));
  text.remove_prefix(first.size());
  return first;
}

// With Unicode's full mappings, by which `ß` becomes `SS`.
std::string UpperCase(const std::string& text);
std::string LowerCase(const std::string& text);

}  // namespace lakesweep::expr
