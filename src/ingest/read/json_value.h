#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakesweep::ingest {

// A JSON value whose numbers keep their digits.
struct JsonValue {
  enum class Kind : uint8_t { kNull, kLiteral, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  // The value's key, if it is a member of an object.
  std::string key;
  // A string's content, and anything else as it was written.
  std::string text;
  std::vector<JsonValue> items;
};

// Returns nullopt unless the text is one valid object or array, of at most kMaxSchemaDepth levels.
std::optional<JsonValue> ParseJsonValue(std::string_view text);

}  // namespace lakesweep::ingest
