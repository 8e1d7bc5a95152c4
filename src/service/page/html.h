#pragma once

#include <format>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/format.h"
#include "base/time.h"

namespace lakesweep::service {

// Markup that is safe to send. Text becomes markup only by way of Markup(), which escapes it.
struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

std::string EscapeHtml(std::string_view text);

template <typename T>
auto ToMarkup(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return value.markup;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return EscapeHtml(value);
  }
}

inline Html Text(std::string_view text) { return {EscapeHtml(text)}; }

// As Format, with each argument escaped unless it is Html.
template <typename... Args>
Html Markup(std::format_string<decltype(ToMarkup(std::declval<const Args&>()))...> pattern,
            const Args&... arguments) {
  return {Format(pattern, ToMarkup(arguments)...)};
}

// 1234 as `1.2 k`, and with the unit `B` as `1.2 kB`.
std::string Abbreviate(double number, std::string_view unit = "");
// 1234 as `1,234`.
std::string Exact(int64_t number);
// To the minute, in UTC.
Html Time(const std::optional<Instant>& time);
// A name that may wrap after its dots, slashes and underscores.
Html Breakable(std::string_view name);
// `text` for a query string.
std::string Encoded(std::string_view text);

// A table that turns into a list of cards on a narrow screen.
class Grid {
 public:
  // A column whose title starts with # holds numbers.
  Grid(std::string id, std::vector<std::string_view> titles)
      : id_(std::move(id)), titles_(std::move(titles)) {}

  void AddRow(const std::vector<Html>& cells);
  bool empty() const { return rows_.markup.empty(); }
  Html Render() const;

 private:
  std::string id_;
  std::vector<std::string_view> titles_;
  Html rows_;
};

}  // namespace lakesweep::service
