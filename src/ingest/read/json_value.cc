#include "ingest/read/json_value.h"

#include <algorithm>

#include <simdjson.h>

#include "base/text.h"
#include "datafile/schema.h"

namespace lakesweep::ingest {
namespace {

namespace ondemand = simdjson::ondemand;

bool IsLiteral(std::string_view text) {
  return (!text.empty() && std::ranges::all_of(text, IsDigit)) || text == "true" ||
         text == "false" || ParseNumber<double>(text).has_value();
}

// The source's text is cut out by position, since simdjson gives either a value's text or its
// parts.
bool Fill(ondemand::value source, ondemand::document& document, std::string_view all, int depth,
          JsonValue& value) {
  using enum JsonValue::Kind;
  const std::string_view token = Trim(source.raw_json_token());
  if (token.starts_with('"')) {
    value.kind = kString;
    value.text = source.get_string().value();
    return true;
  }
  if (!token.starts_with('{') && !token.starts_with('[')) {
    value.kind = token == "null" ? kNull : kLiteral;
    value.text = token;
    // Python writes NaN and Infinity bare, and Spark reads them.
    return value.kind == kNull || IsLiteral(token);
  }
  if (depth >= kMaxSchemaDepth) return false;
  value.kind = token.starts_with('{') ? kObject : kArray;
  if (value.kind == kObject) {
    if (depth == 0) value.items.reserve(16);
    for (auto member : source.get_object()) {
      JsonValue& item = value.items.emplace_back();
      item.key = member.unescaped_key().value();
      if (!Fill(member.value().value(), document, all, depth + 1, item)) return false;
    }
  } else {
    for (auto element : source.get_array()) {
      if (!Fill(element.value(), document, all, depth + 1, value.items.emplace_back()))
        return false;
    }
  }
  const char* end = all.end();
  if (depth > 0 && document.current_location().get(end) != simdjson::SUCCESS) return false;
  if (depth > 0) value.text = Trim({token.begin(), end});
  return true;
}

}  // namespace

std::optional<JsonValue> ParseJsonValue(std::string_view text) try {
  thread_local ondemand::parser parser;
  thread_local std::string padded;
  padded.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  padded = text;
  ondemand::document document = parser.iterate(padded.data(), padded.size(), padded.capacity());
  JsonValue value;
  if (!Fill(document.get_value().value(), document, padded, 0, value) || !document.at_end())
    return std::nullopt;
  return value;
} catch (const simdjson::simdjson_error&) {
  return std::nullopt;
}

}  // namespace lakesweep::ingest
