#include "iceberg/metadata/schema_json.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/json_shape.h"
#include "base/text.h"

namespace lakesweep::iceberg {
namespace {

struct IcebergType {
  std::string_view name;
  Type type;
};

// A type's first name is the one written.
constexpr auto kIcebergTypes = std::to_array<IcebergType>({
    {"boolean", Type::kBoolean},
    {"int", Type::kInt},
    {"long", Type::kLong},
    {"float", Type::kFloat},
    {"double", Type::kDouble},
    {"date", Type::kDate},
    {"timestamp", Type::kTimestampNtz},
    {"timestamptz", Type::kTimestamp},
    {"string", Type::kString},
    {"binary", Type::kBinary},
    {"variant", Type::kVariant},
    {"unknown", Type::kVoid},
    {"timestamp_ns", Type::kTimestampNtz},
    {"timestamptz_ns", Type::kTimestamp},
    {"time", Type::kString},
    {"uuid", Type::kBinary},
    {"fixed", Type::kBinary},
    {"geometry", Type::kBinary},
    {"geography", Type::kBinary},
});

Field FieldOf(const std::string& name, int id, bool required, const Json& type, int depth) {
  if (depth > kMaxSchemaDepth)
    throw Refused("LIMIT_EXCEEDED", "The schema is nested more than {} deep.", kMaxSchemaDepth);
  Field field = Field::Of(name, Type::kStruct);
  const auto part = [&](const std::string& role) {
    return FieldOf(role, type.at(role + "-id"),
                   role == "key" || type.at(role + "-required").get<bool>(), type.at(role),
                   depth + 1);
  };
  if (type.is_string()) {
    const std::string text = Lower(type.get<std::string>());
    const std::string base = text.substr(0, text.find_first_of("(["));
    const auto* known = std::ranges::find(kIcebergTypes, base, &IcebergType::name);
    const auto decimal = base == "decimal" ? ParseSimpleType(text) : std::nullopt;
    if (known == kIcebergTypes.end() && !decimal)
      throw Refused("UNSUPPORTED_DATATYPE", "Column {} is of the unknown type {}.", name, text);
    field.type = decimal ? Type::kDecimal : known->type;
    if (decimal)
      std::tie(field.precision, field.scale) = std::tie(decimal->precision, decimal->scale);
    if (!decimal && std::ranges::find(kIcebergTypes, field.type, &IcebergType::type) != known)
      field.native_type = text;
    // Other engines do not compare these as the text or bytes that we read.
    field.collated = base == "time" || base == "uuid" || base.starts_with("geo");
  } else if (type.at("type") == "list") {
    field.type = Type::kArray;
    field.children = {part("element")};
  } else if (type.at("type") == "map") {
    field.type = Type::kMap;
    field.children = {part("key"), part("value")};
  } else {
    for (const Json& member : type.at("fields").get_ref<const Json::array_t&>()) {
      field.children.push_back(FieldOf(member.at("name"), member.at("id"), member.at("required"),
                                       member.at("type"), depth + 1));
      field.children.back().comment = Member<std::string>(member, "doc").value_or("");
    }
  }
  field.id = id;
  field.nullable = !required;
  return field;
}

Json TypeToJson(const Field& field, int& last_id) {
  if (field.type == Type::kStruct) return SchemaToJson(field.children, last_id);
  if (field.type == Type::kDecimal) return TypeName(field);
  if (field.type == Type::kByte || field.type == Type::kShort) return "int";
  if (field.type == Type::kVariant || field.type == Type::kVoid) {
    throw Refused("UNSUPPORTED_DATATYPE", "lakesweep cannot make an Iceberg column of type {}.",
                  TypeName(field));
  }
  if (field.type < Type::kStruct)
    return std::ranges::find(kIcebergTypes, field.type, &IcebergType::type)->name;
  const std::vector<std::string> roles = field.type == Type::kArray
                                             ? std::vector<std::string>{"element"}
                                             : std::vector<std::string>{"key", "value"};
  Json type = {{"type", field.type == Type::kArray ? "list" : "map"},
               {roles.back() + "-required", false}};
  for (const std::string& role : roles) type[role + "-id"] = ++last_id;
  for (size_t i = 0; i < roles.size(); ++i)
    type[roles[i]] = TypeToJson(field.children.at(i), last_id);
  return type;
}

bool IsNameMapping(const Json& mapping) {
  using namespace shape;
  static const Shape kLevel =
      ListOf(Object({{"field-id", Optional(Integer())}, {"names", Optional(ListOf(Text()))}}));
  return HasShape(mapping, kLevel) && std::ranges::all_of(mapping, [](const Json& entry) {
           const auto nested = entry.find("fields");
           return nested == entry.end() || nested->is_null() || IsNameMapping(*nested);
         });
}

}  // namespace

Schema SchemaFromJson(const Json& type) try {
  return FieldOf("", 0, true, {{"type", "struct"}, {"fields", type.at("fields")}}, 0).children;
} catch (const Json::exception&) {
  throw Damaged("ICEBERG_INVALID_METADATA",
                "A field of a schema lacks its id, name, type or whether it is required.");
}

Json SchemaToJson(const Schema& schema, int& last_id) {
  Json fields = Json::array();
  // A level is numbered before the next, as catalogs do when they number a new table.
  for (const Field& field : schema) {
    if (std::ranges::count_if(schema, [&](const Field& other) {
          return EqualsIgnoreCase(other.name, field.name);
        }) > 1) {
      throw Failed("COLUMN_ALREADY_EXISTS", "Column {} is given twice.", field.name);
    }
    fields.push_back({{"id", ++last_id}, {"name", field.name}, {"required", !field.nullable}});
    if (!field.comment.empty()) fields.back()["doc"] = field.comment;
  }
  for (size_t i = 0; i < schema.size(); ++i) fields[i]["type"] = TypeToJson(schema[i], last_id);
  return {{"type", "struct"}, {"fields", std::move(fields)}};
}

void ForEachField(const Json& type, const std::function<void(const Json& field, int depth)>& visit,
                  int depth) {
  if (!type.is_object()) return;
  if (const Json kind = type.value("type", Json()); kind == "list" || kind == "map") {
    if (kind == "map") ForEachField(type.at("key"), visit, depth + 1);
    return ForEachField(type.at(kind == "map" ? "value" : "element"), visit, depth + 1);
  }
  for (const Json& field : type["fields"]) {
    visit(field, depth);
    ForEachField(field.at("type"), visit, depth + 1);
  }
}

std::vector<const Field*> PathToField(const Schema& schema, int id) {
  for (const Field& field : schema) {
    if (field.id == id) return {&field};
    auto path =
        field.type == Type::kStruct ? PathToField(field.children, id) : std::vector<const Field*>();
    if (path.empty()) continue;
    path.insert(path.begin(), &field);
    return path;
  }
  return {};
}

std::vector<int> SourceIdsOf(const Json& field) {
  if (field.contains("source-id")) return {field["source-id"].get<int>()};
  return field.value("source-ids", std::vector<int>());
}

std::optional<Json> ReadNameMapping(std::string_view text) try {
  Json mapping = ParseJson(text, kNameMapping);
  return IsNameMapping(mapping) ? std::optional<Json>(std::in_place, std::move(mapping))
                                : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

std::vector<NamedId> ParseNameMapping(const Json& mapping) {
  std::vector<NamedId> ids;
  for (const Json& entry : mapping) {
    ids.push_back({Member<std::vector<std::string>>(entry, "names").value_or({}),
                   Member<int>(entry, "field-id"),
                   ParseNameMapping(entry.value("fields", Json()))});
  }
  return ids;
}

}  // namespace lakesweep::iceberg
