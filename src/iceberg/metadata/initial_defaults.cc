#include "iceberg/metadata/initial_defaults.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "base/time.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

std::optional<Value> BytesFromHex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    uint8_t byte = 0;
    if (std::from_chars(digits.begin(), digits.begin() + 2, byte, 16).ptr != digits.begin() + 2)
      return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return digits.empty() ? std::optional<Value>(std::move(bytes)) : std::nullopt;
}

// With all six decimals, as a stored time reads.
std::optional<Value> TimeOfDay(const std::string& text) {
  const auto time = ParseTime("1970-01-01T" + text);
  if (!time || time->offset) return std::nullopt;
  return Format("{:%T}", std::chrono::microseconds(ToMicros(time->reading)));
}

// The specification's "JSON single-value serialization".
std::optional<Value> ParseDefault(const Field& field, const Json& value) {
  if (field.type == Type::kStruct && value == Json::object()) return int64_t{0};
  if (field.type >= Type::kVoid || value.is_structured()) return std::nullopt;
  std::string text = JsonText(value);
  if (field.native_type == "time") return TimeOfDay(text);
  if (field.native_type == "uuid") std::erase(text, '-');
  return field.type == Type::kBinary ? BytesFromHex(text) : ParseValue(field, text);
}

}  // namespace

std::map<int, std::optional<Value>> InitialDefaults(const Json& stored, const Schema& schema) {
  std::map<int, const Json*> given;
  ForEachField(stored, [&](const Json& field, int /*depth*/) {
    if (field.contains("initial-default")) given[field.at("id")] = &field["initial-default"];
  });
  std::map<int, std::optional<Value>> defaults;
  const auto visit = [&](this auto&& self, const Field& field) -> void {
    if (const auto value = given.find(field.id.value_or(-1)); value != given.end())
      defaults[value->first] = ParseDefault(field, *value->second);
    for (const Field& child : field.children) self(child);
  };
  std::ranges::for_each(schema, visit);
  return defaults;
}

}  // namespace lakesweep::iceberg
