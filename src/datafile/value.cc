#include "datafile/value.h"

#include <bit>
#include <cmath>
#include <utility>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/util/decimal.h>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "base/time.h"

namespace lakesweep {
namespace {

Unscaled ToUnscaled(const arrow::Decimal128& decimal) {
  return std::bit_cast<Unscaled>(decimal.native_endian_array());
}

template <typename Narrow, typename Wide>
std::optional<Value> ParseAs(std::string_view text) {
  return ParseNumber<Narrow>(text).transform([](Narrow n) { return Value(static_cast<Wide>(n)); });
}

std::optional<Value> ParseDecimal(const Field& field, std::string_view text) {
  arrow::Decimal128 decimal;
  int32_t precision = 0;
  int32_t scale = 0;
  if (!arrow::Decimal128::FromString(text, &decimal, &precision, &scale).ok() || precision > 38) {
    return std::nullopt;
  }
  return RescaleDecimal(field, ToUnscaled(decimal), scale);
}

std::optional<Value> ParseTimeValue(Type type, std::string_view text) {
  const auto time = ParseTime(text);
  if (!time) return std::nullopt;
  if (type == Type::kTimestamp) return ToMicros(time->instant());
  // A zoneless type can carry a meaningless `Z`; any other offset leaves its reading in doubt.
  if (time->instant() != time->reading) return std::nullopt;
  const int64_t micros = ToMicros(time->reading);
  if (type == Type::kTimestampNtz) return micros;
  if (micros % kMicrosPerDay != 0) return std::nullopt;
  return micros / kMicrosPerDay;
}

std::string FormatFloat(Type type, double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return type == Type::kFloat ? Format("{}", static_cast<float>(value)) : Format("{}", value);
}

template <typename Stored, typename Wide>
Value Widened(const arrow::Array& array, int64_t row) {
  return static_cast<Wide>(array.data()->GetValues<Stored>(1)[row]);
}

}  // namespace

std::optional<Value> ParseValue(const Field& field, std::string_view text) {
  switch (field.type) {
    case Type::kBoolean:
      return ParseBool(text).transform([](bool yes) { return Value(int64_t{yes ? 1 : 0}); });
    case Type::kByte:
      return ParseAs<int8_t, int64_t>(text);
    case Type::kShort:
      return ParseAs<int16_t, int64_t>(text);
    case Type::kInt:
      return ParseAs<int32_t, int64_t>(text);
    case Type::kLong:
      return ParseAs<int64_t, int64_t>(text);
    case Type::kFloat:
      return ParseAs<float, double>(text);
    case Type::kDouble:
      return ParseAs<double, double>(text);
    case Type::kDecimal:
      return ParseDecimal(field, text);
    case Type::kString:
    case Type::kBinary:
      return std::string(text);
    default:
      return IsTime(field.type) ? ParseTimeValue(field.type, text) : std::nullopt;
  }
}

std::string FormatValue(const Field& field, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* real = std::get_if<double>(&value)) return FormatFloat(field.type, *real);
  if (const auto* decimal = std::get_if<Unscaled>(&value)) {
    return ToArrowDecimal(*decimal).ToString(field.scale);
  }
  const int64_t number = std::get<int64_t>(value);
  switch (field.type) {
    case Type::kBoolean:
      return number != 0 ? "true" : "false";
    case Type::kDate:
      return FormatDate(FromMillis(number * (kMicrosPerDay / 1000)));
    case Type::kTimestamp:
      return FormatTime(FromMicros(number)) + "Z";
    case Type::kTimestampNtz:
      return FormatTime(FromMicros(number));
    default:
      return std::to_string(number);
  }
}

std::optional<Value> RescaleDecimal(const Field& field, Unscaled unscaled, int scale) {
  if (scale < -38 || scale > 76) return std::nullopt;
  for (; scale > field.scale; --scale) {
    if (unscaled % 10 != 0) return std::nullopt;
    unscaled /= 10;
  }
  for (; scale < field.scale; ++scale) {
    if (__builtin_mul_overflow(unscaled, 10, &unscaled)) return std::nullopt;
  }
  return unscaled;
}

std::optional<Value> ValueAt(const Field& field, const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return std::nullopt;
  switch (field.type) {
    case Type::kBoolean:
      return int64_t{static_cast<const arrow::BooleanArray&>(array).Value(row) ? 1 : 0};
    case Type::kByte:
      return Widened<int8_t, int64_t>(array, row);
    case Type::kShort:
      return Widened<int16_t, int64_t>(array, row);
    case Type::kInt:
    case Type::kDate:
      return Widened<int32_t, int64_t>(array, row);
    case Type::kLong:
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return Widened<int64_t, int64_t>(array, row);
    case Type::kFloat:
      return Widened<float, double>(array, row);
    case Type::kDouble:
      return Widened<double, double>(array, row);
    case Type::kDecimal:
      return ToUnscaled(
          arrow::Decimal128(static_cast<const arrow::Decimal128Array&>(array).GetValue(row)));
    case Type::kString:
    case Type::kBinary:
      return static_cast<const arrow::BinaryArray&>(array).GetString(row);
    default:
      throw Failed("INTERNAL_ERROR", "A {} is not a single value.", TypeName(field));
  }
}

std::shared_ptr<arrow::Array> RepeatValue(const Field& field, const std::optional<Value>& value,
                                          int64_t count) {
  const auto type = ToArrowType(field);
  if (!value) return Unwrap(arrow::MakeArrayOfNull(type, count));
  const auto to_scalar = [&]<typename T>(const T& held) {
    if constexpr (std::is_same_v<T, std::string>) {
      return arrow::MakeScalar(type, arrow::Buffer::FromString(held));
    } else if constexpr (std::is_same_v<T, Unscaled>) {
      return arrow::MakeScalar(type, ToArrowDecimal(held));
    } else {
      return arrow::MakeScalar(type, held);
    }
  };
  return Unwrap(arrow::MakeArrayFromScalar(*Unwrap(std::visit(to_scalar, *value)), count));
}

arrow::Decimal128 ToArrowDecimal(Unscaled value) {
  return {static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)};
}

std::optional<Unscaled> UnscaledFromBigEndian(std::string_view bytes) {
  const auto decimal = arrow::Decimal128::FromBigEndian(
      reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int32_t>(bytes.size()));
  return decimal.ok() ? std::optional(ToUnscaled(*decimal)) : std::nullopt;
}

}  // namespace lakesweep
