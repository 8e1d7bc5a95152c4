#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

namespace lakesweep {

inline constexpr int kMaxSchemaDepth = 100;

enum class Type : uint8_t {
  kBoolean,
  kByte,
  kShort,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kString,
  kBinary,
  kDate,
  kTimestamp,
  kTimestampNtz,
  kVoid,
  kVariant,
  kStruct,
  kArray,
  kMap,
  // Intervals, which only expressions have. kDays is held in microseconds, as kMicros is.
  kMonths,
  kDays,
  kMicros,
};

// A column, or a part of one, in any table format.
struct Field {
  std::string name;
  // The physical name in data files, which renaming the column does not change.
  std::string stored_name;
  std::optional<int> id;
  Type type = Type::kVoid;
  int precision = 0;
  int scale = 0;
  bool nullable = true;
  // Other engines do not compare its values as the text or bytes that we read.
  bool collated = false;
  // A struct's fields, an array's element, or a map's key and value.
  std::vector<Field> children;
  std::string comment;
  // The table format's own type, such as `uuid`, where `type` only approximates it.
  std::string native_type;

  static Field Of(const std::string& name, Type type);
};

using Schema = std::vector<Field>;

// An exact match, else one that ignores case, else null.
const Field* FindField(std::span<const Field> fields, std::string_view name);

// The fields that these names lead to through structs, from the column down. Empty if there are
// none.
std::vector<const Field*> FindPath(const Schema& schema, std::span<const std::string> names);

bool IsTime(Type type);
bool IsInteger(Type type);
// Whether values have an order, and so can have bounds.
bool IsOrdered(Type type);

// As Spark writes it: `bigint`, `array<string>`.
std::string TypeName(const Field& field);
// Parses a primitive type by any of its SQL or Delta names: `long`, `decimal(10,2)`.
std::optional<Field> ParseSimpleType(std::string_view name);

// Times are in microseconds, and everything but a map's key is nullable.
std::shared_ptr<arrow::DataType> ToArrowType(const Field& field);
arrow::FieldVector ToArrowFields(std::span<const Field> fields);
// Throws for a type that tables cannot hold.
Field FromArrowField(const arrow::Field& field);

}  // namespace lakesweep
