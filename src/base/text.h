#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakesweep {

// Case functions are ASCII only, as keywords and property names are.
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
bool EqualsIgnoreCase(std::string_view left, std::string_view right);

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string_view Trim(std::string_view text);
// The non-empty pieces between separators.
std::vector<std::string_view> Split(std::string_view text, char separator);
// Whether `word` is in the space-separated list `words`, as in `IsAmong(scheme, "s3 s3a")`.
bool IsAmong(std::string_view word, std::string_view words);
std::string Join(const std::vector<std::string>& pieces, std::string_view separator);
// Wraps `text` in `quote`, doubling the quotes inside it, as SQL does.
std::string Quote(std::string_view text, char quote);

// The whole of `text` as a number.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}
std::optional<bool> ParseBool(std::string_view text);

// "1 file", "2 files".
std::string Count(int64_t count, std::string_view noun);

}  // namespace lakesweep
