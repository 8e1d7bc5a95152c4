#pragma once

#include <format>
#include <string>
#include <string_view>

namespace lakesweep {

std::string FormatErased(std::string_view pattern, std::format_args arguments);

// As std::format, whose machinery would otherwise take a third of each file's time to compile.
template <typename... Args>
std::string Format(std::format_string<Args...> pattern, Args&&... arguments) {
  return FormatErased(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace lakesweep
