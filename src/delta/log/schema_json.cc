#include "delta/log/schema_json.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/json_shape.h"
#include "base/text.h"

namespace lakesweep::delta {
namespace {

// Returns the stored type for a Delta type whose values we copy but never compare.
std::optional<Type> OpaqueType(const std::string& name) {
  if (IsAmong(name.substr(0, name.find('(')), "geometry geography")) return Type::kBinary;
  const auto words = Split(name, ' ');
  if (words.size() < 2 || words[0] != "interval") return std::nullopt;
  if (IsAmong(words[1], "year month")) return Type::kInt;
  return IsAmong(words[1], "day hour minute second") ? std::optional(Type::kLong) : std::nullopt;
}

Field SimpleType(const std::string& name) {
  if (const auto stored = OpaqueType(name))
    return {.type = *stored, .collated = true, .native_type = name};
  if (auto field = ParseSimpleType(name)) return *std::move(field);
  if (name.starts_with("char(") || name.starts_with("varchar(")) return {.type = Type::kString};
  throw Refused("DELTA_UNSUPPORTED_DATA_TYPES",
                "The table has a column of type {}, which lakesweep does not support.", name);
}

// PROTOCOL.md, "Type Widening".
bool IsWidening(const Field& from, const Field& to) {
  if (from.native_type != to.native_type) return false;
  if (IsInteger(from.type) && IsInteger(to.type)) return from.type <= to.type;
  if (to.type == Type::kDouble)
    return IsInteger(from.type) ? from.type != Type::kLong : from.type == Type::kFloat;
  if (to.type == Type::kDecimal) {
    const int whole_digits = to.precision - to.scale;
    if (IsInteger(from.type)) return whole_digits >= (from.type == Type::kLong ? 20 : 10);
    return from.type == Type::kDecimal && to.scale >= from.scale &&
           whole_digits >= from.precision - from.scale;
  }
  return (from.type == Type::kDate && to.type == Type::kTimestampNtz) ||
         (from.type == Type::kString && to.type == Type::kString);
}

void CheckTypeChanges(const std::string& name, const Json& metadata) {
  for (const Json& change : metadata.value("delta.typeChanges", Json::array())) {
    const auto from = change.at("fromType").get<std::string>();
    const auto to = change.at("toType").get<std::string>();
    if (IsWidening(SimpleType(from), SimpleType(to))) continue;
    throw Refused("DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA",
                  "Column {} was changed from {} to {}, which lakesweep does not support.", name,
                  from, to);
  }
}

Field ReadType(const Json& type, ColumnMapping mapping, int depth);

Field ReadMember(const Json& member, ColumnMapping mapping, int depth) {
  Field field = ReadType(member.at("type"), mapping, depth);
  const Json metadata = Member<Json>(member, "metadata").value_or(Json::object());
  static const Shape kMetadata =
      shape::Object({{"delta.generationExpression", shape::Optional(shape::Text())},
                     {"delta.invariants", shape::Optional(shape::Text())},
                     {kStringLengthKey, shape::Optional(shape::Text())}});
  RequireShape(metadata, kMetadata, "DELTA_INVALID_ACTION", "A column's metadata");
  field.name = field.stored_name = member.at("name").get<std::string>();
  field.nullable = Member<bool>(member, "nullable").value_or(true);
  // A CHAR compares as if padded with spaces.
  const std::string declared = DumpJson(metadata.value(kStringLengthKey, Json()));
  field.collated = field.collated || metadata.contains("__COLLATIONS") ||
                   std::ranges::any_of(std::array{"\"char(", "<char(", ",char(", ":char("},
                                       [&](const char* start) { return declared.contains(start); });
  if (metadata.value("comment", Json()).is_string()) field.comment = metadata.at("comment");
  CheckTypeChanges(field.name, metadata);
  if (mapping != ColumnMapping::kNone) {
    field.stored_name = metadata.at(kPhysicalNameKey).get<std::string>();
    field.id = metadata.at(kColumnIdKey).get<int>();
  }
  return field;
}

Field ReadType(const Json& type, ColumnMapping mapping, int depth) {
  if (depth > kMaxSchemaDepth) {
    throw Refused("LIMIT_EXCEEDED", "The schema is nested more than {} deep.", kMaxSchemaDepth);
  }
  if (type.is_string()) return SimpleType(type.get<std::string>());
  const auto part = [&](const char* name, const char* key, bool nullable) {
    Field child = ReadType(type.at(key), mapping, depth + 1);
    child.name = child.stored_name = name;
    child.nullable = nullable;
    return child;
  };
  const auto kind = type.at("type").get<std::string>();
  if (kind == "udt") return ReadType(type.at("sqlType"), mapping, depth + 1);
  if (kind != "array" && kind != "map" && kind != "struct") return SimpleType(kind);
  Field field{.type = Type::kStruct};
  if (kind == "array") {
    field.type = Type::kArray;
    field.children.push_back(
        part("element", "elementType", Member<bool>(type, "containsNull").value_or(true)));
  } else if (kind == "map") {
    field.type = Type::kMap;
    field.children.push_back(part("key", "keyType", false));
    field.children.push_back(
        part("value", "valueType", Member<bool>(type, "valueContainsNull").value_or(true)));
  } else {
    std::set<std::string> names;
    for (const Json& member : type.at("fields").get_ref<const Json::array_t&>()) {
      const Field& child = field.children.emplace_back(ReadMember(member, mapping, depth + 1));
      if (!names.insert(Lower(child.name)).second) {
        throw Failed("DELTA_DUPLICATE_COLUMNS_FOUND", "Two columns are named {}.", child.name);
      }
    }
  }
  return field;
}

Json TypeToJson(const Field& field) {
  switch (field.type) {
    case Type::kByte:
      return "byte";
    case Type::kShort:
      return "short";
    case Type::kInt:
      return "integer";
    case Type::kLong:
      return "long";
    case Type::kStruct:
      return SchemaToJson(field.children);
    case Type::kArray:
      return {{"type", "array"},
              {"elementType", TypeToJson(field.children.at(0))},
              {"containsNull", true}};
    case Type::kMap:
      return {{"type", "map"},
              {"keyType", TypeToJson(field.children.at(0))},
              {"valueType", TypeToJson(field.children.at(1))},
              {"valueContainsNull", true}};
    default:
      return TypeName(field);
  }
}

}  // namespace

Schema SchemaFromJson(const Json& schema, ColumnMapping mapping) {
  Field root = ReadType(schema, mapping, 0);
  if (root.type != Type::kStruct) throw Damaged("DELTA_INVALID_ACTION", "The schema is no struct.");
  return std::move(root.children);
}

Json SchemaToJson(const Schema& schema) {
  Json fields = Json::array();
  for (const Field& field : schema) {
    fields.push_back({{"name", field.name},
                      {"type", TypeToJson(field)},
                      {"nullable", field.nullable},
                      {"metadata", Json::object()}});
    if (!field.comment.empty()) fields.back()["metadata"]["comment"] = field.comment;
  }
  return {{"type", "struct"}, {"fields", std::move(fields)}};
}

void ForEachField(Json& type, const std::function<void(Json& field)>& visit) {
  if (!type.is_object()) return;
  for (const char* key : {"elementType", "keyType", "valueType"}) {
    if (type.contains(key)) ForEachField(type[key], visit);
  }
  if (!type.contains("fields")) return;
  for (Json& field : type["fields"]) {
    if (field["metadata"].is_null()) field["metadata"] = Json::object();
    visit(field);
    ForEachField(field["type"], visit);
  }
}

}  // namespace lakesweep::delta
