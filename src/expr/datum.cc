#include "expr/datum.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <arrow/array.h>
#include <arrow/util/decimal.h>

namespace lakesweep::expr {
namespace {

template <typename Stored, typename Wide>
Datum NumberAt(const arrow::Array& array, int64_t row) {
  return {static_cast<Wide>(array.data()->GetValues<Stored>(1)[row])};
}

}  // namespace

Datum Datum::Of(const std::optional<Value>& value) {
  return value ? std::visit([](const auto& simple) { return Datum{simple}; }, *value) : Datum();
}

std::optional<Value> Datum::ToValue() const {
  return std::visit(
      []<typename T>(const T& simple) -> std::optional<Value> {
        if constexpr (std::is_constructible_v<Value, T>) return Value(simple);
        return std::nullopt;
      },
      held);
}

std::weak_ordering operator<=>(const Datum& left, const Datum& right) {
  if (left.held.index() != right.held.index()) return left.held.index() <=> right.held.index();
  return std::visit(
      [&]<typename T>(const T& first) -> std::weak_ordering {
        const T& second = std::get<T>(right.held);
        if constexpr (std::is_same_v<T, double>) {
          if (first < second) return std::weak_ordering::less;
          if (first > second) return std::weak_ordering::greater;
          return std::isnan(first) <=> std::isnan(second);
        } else {
          return first <=> second;
        }
      },
      left.held);
}

Datum DatumAt(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return {};
  Datum::List parts;
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return Datum::Of(static_cast<const arrow::BooleanArray&>(array).Value(row));
    case arrow::Type::INT8:
      return NumberAt<int8_t, int64_t>(array, row);
    case arrow::Type::INT16:
      return NumberAt<int16_t, int64_t>(array, row);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return NumberAt<int32_t, int64_t>(array, row);
    case arrow::Type::INT64:
    case arrow::Type::TIMESTAMP:
      return NumberAt<int64_t, int64_t>(array, row);
    case arrow::Type::FLOAT:
      return NumberAt<float, double>(array, row);
    case arrow::Type::DOUBLE:
      return NumberAt<double, double>(array, row);
    case arrow::Type::DECIMAL128: {
      const arrow::Decimal128 decimal(
          static_cast<const arrow::Decimal128Array&>(array).GetValue(row));
      return {std::bit_cast<Unscaled>(decimal.native_endian_array())};
    }
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return {static_cast<const arrow::BinaryArray&>(array).GetString(row)};
    case arrow::Type::STRUCT:
      for (int i = 0; i < array.num_fields(); ++i)
        parts.push_back(DatumAt(*static_cast<const arrow::StructArray&>(array).field(i), row));
      return {std::move(parts)};
    case arrow::Type::LIST:
    case arrow::Type::MAP: {
      const auto& list = static_cast<const arrow::ListArray&>(array);
      parts.reserve(list.value_length(row));
      for (int32_t i = 0; i < list.value_length(row); ++i)
        parts.push_back(DatumAt(*list.values(), list.value_offset(row) + i));
      return {std::move(parts)};
    }
    default:
      throw Failed("INTERNAL_ERROR", "No value can be read from {}.", array.type()->ToString());
  }
}

EvaluationError BadValue(std::string_view problem) {
  return EvaluationError(Failed("QUERY_ERROR", "{}", problem));
}

}  // namespace lakesweep::expr
