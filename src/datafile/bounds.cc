#include "datafile/bounds.h"

#include "base/time.h"

namespace lakesweep {

Bounds Bounds::OfConstant(const std::optional<Value>& value) {
  return {value, value, !value.has_value(), value.has_value(), true};
}

Bounds IfPlausible(const Field& column, Bounds bounds) {
  if (!IsTime(column.type)) return bounds;
  const auto is_plausible = [&](const std::optional<Value>& bound) {
    const auto reaches = [&](int year) {
      const Instant start = std::chrono::sys_days(std::chrono::year(year) / 1 / 1);
      return bound >= Value(column.type == Type::kDate ? ToDays(start) : ToMicros(start));
    };
    return !bound || (reaches(1980) && !reaches(2200)) || (reaches(9999) && !reaches(10'001));
  };
  if (!is_plausible(bounds.min) || !is_plausible(bounds.max))
    bounds.min = bounds.max = std::nullopt;
  return bounds;
}

}  // namespace lakesweep
