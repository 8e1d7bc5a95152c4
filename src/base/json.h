#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "base/properties.h"

namespace lakesweep {

using Json = nlohmann::json;

inline constexpr int kMaxJsonDepth = 512;

// Throws if `text` is malformed or nested too deeply, naming `what` but quoting none of it.
Json ParseJson(std::string_view text, std::string_view what);
std::string DumpJson(const Json& json);
// Returns a string without quotes, and any other value as JSON.
std::string JsonText(const Json& json);
// Returns the JsonText of each non-null member of `object`, by name.
Properties MemberTexts(const Json& object);

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Returns the member `key` of `object`, or nullopt if it is missing or null.
template <typename T>
std::optional<T> Member(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->get<T>();
}

}  // namespace lakesweep
