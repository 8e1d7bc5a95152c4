#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <arrow/type_fwd.h>

#include "datafile/schema.h"

namespace lakesweep {

using Unscaled = __int128;

// One non-null value of a primitive Field. Booleans, integers, dates (days) and times
// (microseconds) are int64_t. Values of one Field compare in that field's order.
using Value = std::variant<int64_t, double, Unscaled, std::string>;

// A time without an offset is read as UTC.
std::optional<Value> ParseValue(const Field& field, std::string_view text);
// The inverse of ParseValue. TIMESTAMP ends in `Z`.
std::string FormatValue(const Field& field, const Value& value);

// Converts `unscaled` from `scale` to the field's scale. Returns nullopt if that loses digits.
std::optional<Value> RescaleDecimal(const Field& field, Unscaled unscaled, int scale);

// `array` must be of the field's Arrow type. Returns nullopt for a null.
std::optional<Value> ValueAt(const Field& field, const arrow::Array& array, int64_t row);
std::shared_ptr<arrow::Array> RepeatValue(const Field& field, const std::optional<Value>& value,
                                          int64_t count);

arrow::Decimal128 ToArrowDecimal(Unscaled value);
// Decodes two's complement. Returns nullopt unless there are 1 to 16 bytes.
std::optional<Unscaled> UnscaledFromBigEndian(std::string_view bytes);

}  // namespace lakesweep
