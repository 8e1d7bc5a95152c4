#pragma once

#include <format>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/format.h"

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

// As Format, with each argument escaped unless it is Html.
template <typename... Args>
Html Markup(std::format_string<decltype(ToMarkup(std::declval<const Args&>()))...> pattern,
            const Args&... arguments) {
  return {Format(pattern, ToMarkup(arguments)...)};
}

// A whole page, with its styles inside.
Html Document(std::string_view title, const Html& body);

// 1234 as `1.2 k`, and with the unit `B` as `1.2 kB`.
std::string Abbreviate(double number, std::string_view unit = "");

}  // namespace lakesweep::service
