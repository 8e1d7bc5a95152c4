#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"

namespace lakesweep {

// What a stored JSON value must look like. Once it has been checked, reading it cannot throw.
struct Shape {
  enum class Kind : uint8_t { kAny, kFlag, kInteger, kText, kList, kMap, kObject };

  Kind kind = Kind::kAny;
  // For an object, the members to check; it may have others. For a list or map, `parts` holds the
  // one shape of its items.
  std::vector<std::string_view> names;
  std::vector<Shape> parts;
  // The value may be missing or null.
  bool is_optional = false;
};

namespace shape {
Shape Flag();
Shape Integer();
Shape Text();
Shape ListOf(Shape item);
Shape MapOf(Shape value);
Shape Object(const std::vector<std::pair<std::string_view, Shape>>& members);
Shape Optional(Shape shape);
}  // namespace shape

bool HasShape(const Json& json, const Shape& shape);
// Throws an error of kind kDamaged that names `what` and the member, but quotes nothing stored.
void RequireShape(const Json& json, const Shape& shape, const std::string& error_class,
                  std::string_view what);

}  // namespace lakesweep
