#include "datafile/schema.h"

#include <algorithm>
#include <array>
#include <utility>

#include <arrow/type.h>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep {
namespace {

struct NamedType {
  std::string_view name;
  Type type;
};

// A type's first name is the one shown.
constexpr auto kNames = std::to_array<NamedType>({
    {"boolean", Type::kBoolean},
    {"tinyint", Type::kByte},
    {"byte", Type::kByte},
    {"smallint", Type::kShort},
    {"short", Type::kShort},
    {"int", Type::kInt},
    {"integer", Type::kInt},
    {"bigint", Type::kLong},
    {"long", Type::kLong},
    {"float", Type::kFloat},
    {"real", Type::kFloat},
    {"double", Type::kDouble},
    {"string", Type::kString},
    {"binary", Type::kBinary},
    {"date", Type::kDate},
    {"timestamp", Type::kTimestamp},
    {"timestamp_ltz", Type::kTimestamp},
    {"timestamp_ntz", Type::kTimestampNtz},
    {"void", Type::kVoid},
    {"variant", Type::kVariant},
});

std::optional<Field> ParseDecimalType(std::string_view arguments) {
  if (arguments.empty()) arguments = "(10,0)";
  if (!arguments.starts_with('(') || !arguments.ends_with(')')) return std::nullopt;
  const auto numbers = Split(arguments.substr(1, arguments.size() - 2), ',');
  if (numbers.empty() || numbers.size() > 2) return std::nullopt;
  const int precision = ParseNumber<int>(Trim(numbers[0])).value_or(0);
  const int scale = numbers.size() == 2 ? ParseNumber<int>(Trim(numbers[1])).value_or(-1) : 0;
  if (precision < 1 || precision > 38 || scale < 0 || scale > precision) return std::nullopt;
  return Field{.type = Type::kDecimal, .precision = precision, .scale = scale};
}

std::optional<Type> FromArrowType(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).timezone().empty() ? Type::kTimestampNtz
                                                                               : Type::kTimestamp;
    case arrow::Type::DECIMAL128:
      return Type::kDecimal;
    case arrow::Type::STRUCT:
      return Type::kStruct;
    case arrow::Type::LIST:
      return Type::kArray;
    case arrow::Type::MAP:
      return Type::kMap;
    default:
      for (const NamedType& named : kNames) {
        if (ToArrowType({.type = named.type})->id() == type.id()) return named.type;
      }
      return std::nullopt;
  }
}

}  // namespace

Field Field::Of(const std::string& name, Type type) {
  return {.name = name, .stored_name = name, .type = type};
}

const Field* FindField(std::span<const Field> fields, std::string_view name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    found = std::ranges::find_if(fields, [&](auto& f) { return EqualsIgnoreCase(f.name, name); });
  }
  return found == fields.end() ? nullptr : &*found;
}

std::vector<const Field*> FindPath(const Schema& schema, std::span<const std::string> names) {
  std::vector<const Field*> path;
  for (const std::string& name : names) {
    if (!path.empty() && path.back()->type != Type::kStruct) return {};
    path.push_back(FindField(path.empty() ? schema : path.back()->children, name));
    if (path.back() == nullptr) return {};
  }
  return path;
}

bool IsTime(Type type) { return type >= Type::kDate && type <= Type::kTimestampNtz; }
bool IsInteger(Type type) { return type >= Type::kByte && type <= Type::kLong; }
bool IsOrdered(Type type) { return (type >= Type::kByte && type <= Type::kString) || IsTime(type); }

std::string TypeName(const Field& field) {
  std::vector<std::string> parts;
  parts.reserve(field.children.size());
  for (const Field& child : field.children) {
    parts.push_back((field.type == Type::kStruct ? child.name + ":" : "") + TypeName(child));
  }
  switch (field.type) {
    case Type::kDecimal:
      return Format("decimal({},{})", field.precision, field.scale);
    case Type::kStruct:
      return Format("struct<{}>", Join(parts, ","));
    case Type::kArray:
      return Format("array<{}>", Join(parts, ","));
    case Type::kMap:
      return Format("map<{}>", Join(parts, ","));
    case Type::kMonths:
      return "interval month";
    case Type::kDays:
      return "interval day";
    case Type::kMicros:
      return "interval day to second";
    default:
      return std::string(std::ranges::find(kNames, field.type, &NamedType::type)->name);
  }
}

std::optional<Field> ParseSimpleType(std::string_view name) {
  const std::string lower = Lower(name);
  for (const std::string_view prefix : {"decimal", "dec", "numeric"}) {
    if (lower.starts_with(prefix)) return ParseDecimalType(Trim(lower).substr(prefix.size()));
  }
  const auto* named = std::ranges::find(kNames, lower, &NamedType::name);
  if (named == kNames.end()) return std::nullopt;
  return Field{.type = named->type};
}

std::shared_ptr<arrow::DataType> ToArrowType(const Field& field) {
  switch (field.type) {
    case Type::kBoolean:
      return arrow::boolean();
    case Type::kByte:
      return arrow::int8();
    case Type::kShort:
      return arrow::int16();
    case Type::kInt:
      return arrow::int32();
    case Type::kLong:
    case Type::kMonths:
    case Type::kDays:
    case Type::kMicros:
      return arrow::int64();
    case Type::kFloat:
      return arrow::float32();
    case Type::kDouble:
      return arrow::float64();
    case Type::kDecimal:
      return arrow::decimal128(field.precision, field.scale);
    case Type::kString:
      return arrow::utf8();
    case Type::kBinary:
      return arrow::binary();
    case Type::kDate:
      return arrow::date32();
    case Type::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case Type::kTimestampNtz:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Type::kVoid:
      return arrow::null();
    case Type::kVariant:
      return arrow::struct_({{"metadata", arrow::binary()}, {"value", arrow::binary()}});
    case Type::kStruct:
      return arrow::struct_(ToArrowFields(field.children));
    case Type::kArray:
      return arrow::list(arrow::field("element", ToArrowType(field.children.at(0))));
    case Type::kMap:
      return arrow::map(ToArrowType(field.children.at(0)), ToArrowType(field.children.at(1)));
  }
  std::unreachable();
}

arrow::FieldVector ToArrowFields(std::span<const Field> fields) {
  arrow::FieldVector converted;
  converted.reserve(fields.size());
  for (const Field& field : fields)
    converted.push_back(arrow::field(field.name, ToArrowType(field)));
  return converted;
}

Field FromArrowField(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  const auto kind = FromArrowType(type);
  if (!kind) {
    throw Failed("UNSUPPORTED_DATATYPE", "Column {} is of type {}, which a table cannot hold.",
                 field.name(), type.ToString());
  }
  Field converted = Field::Of(field.name(), *kind);
  if (kind == Type::kDecimal) {
    converted.precision = static_cast<const arrow::DecimalType&>(type).precision();
    converted.scale = static_cast<const arrow::DecimalType&>(type).scale();
  }
  for (const auto& child : kind == Type::kMap ? type.field(0)->type()->fields() : type.fields()) {
    converted.children.push_back(FromArrowField(*child));
  }
  return converted;
}

}  // namespace lakesweep
