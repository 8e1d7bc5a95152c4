#include "iceberg/metadata/metadata_json.h"

#include "base/error.h"
#include "base/json_shape.h"
#include "base/text.h"
#include "iceberg/metadata/metadata.h"

namespace lakesweep::iceberg {
namespace {

// Some writers give a null for each optional member, which Java does not take for all of them.
void DropNullMembers(Json& json) {
  if (json.is_array()) {
    for (Json& item : json) DropNullMembers(item);
  }
  if (!json.is_object()) return;
  std::erase_if(json.get_ref<Json::object_t&>(),
                [](const auto& member) { return member.second.is_null(); });
  for (auto& [name, value] : json.get_ref<Json::object_t&>()) {
    if (name != "initial-default" && name != "write-default") DropNullMembers(value);
  }
}

void Default(Json& object, const char* key, Json value) {
  if (object.is_object() && !object.contains(key)) object[key] = std::move(value);
}

// The specification's "Appendix E" says what version 1 may leave out.
void FillIn(Json& json) {
  if (!json.contains("schemas") && json.contains("schema")) {
    Default(json["schema"], "schema-id", 0);
    json["schemas"] = Json::array({json["schema"]});
    if (json["schema"].is_object()) json["current-schema-id"] = json["schema"]["schema-id"];
  }
  if (!json.contains("partition-specs") && json.contains("partition-spec")) {
    json["partition-specs"] = Json::array({{{"spec-id", 0}, {"fields", json["partition-spec"]}}});
    json["default-spec-id"] = 0;
  }
  for (const char* key : {"properties", "refs"}) Default(json, key, Json::object());
  for (const char* key :
       {"snapshots", "snapshot-log", "metadata-log", "statistics", "partition-statistics"})
    Default(json, key, Json::array());
}

Shape MetadataShape(int format_version) {
  using namespace shape;
  const auto since = [&](int version, Shape member) {
    return format_version < version ? Optional(std::move(member)) : member;
  };
  const Shape schema = Object({{"schema-id", Optional(Integer())},
                               {"fields", ListOf({})},
                               {"identifier-field-ids", Optional(ListOf(Integer()))}});
  // A transform of several columns has `source-ids` instead.
  const Shape partition_field = Object({{"source-id", Optional(Integer())},
                                        {"source-ids", Optional(ListOf(Integer()))},
                                        {"field-id", Optional(Integer())},
                                        {"name", Text()},
                                        {"transform", Text()}});
  const Shape sort_field =
      Object({{"source-id", Optional(Integer())}, {"source-ids", Optional(ListOf(Integer()))}});
  const Shape snapshot = Object({{"snapshot-id", Integer()},
                                 {"parent-snapshot-id", Optional(Integer())},
                                 {"timestamp-ms", Integer()},
                                 {"schema-id", Optional(Integer())},
                                 {"sequence-number", Optional(Integer())},
                                 {"manifest-list", Optional(Text())},
                                 {"manifests", Optional(ListOf(Text()))},
                                 {"summary", Optional(Object({}))}});
  const Shape ref = Object({{"snapshot-id", Integer()},
                            {"type", Text()},
                            {"min-snapshots-to-keep", Optional(Integer())},
                            {"max-snapshot-age-ms", Optional(Integer())},
                            {"max-ref-age-ms", Optional(Integer())}});
  const Shape statistics =
      ListOf(Object({{"snapshot-id", Integer()}, {"statistics-path", Text()}}));
  return Object(
      {{"table-uuid", Optional(Text())},
       {"location", Text()},
       {"last-updated-ms", Integer()},
       {"last-column-id", Integer()},
       {"last-sequence-number", since(2, Integer())},
       {"next-row-id", since(3, Integer())},
       {"schemas", ListOf(schema)},
       {"current-schema-id", Integer()},
       {"partition-specs",
        ListOf(Object({{"spec-id", Integer()}, {"fields", ListOf(partition_field)}}))},
       {"default-spec-id", Integer()},
       {"sort-orders", Optional(ListOf(Object({{"fields", ListOf(sort_field)}})))},
       {"properties", Object({})},
       {"current-snapshot-id", Optional(Integer())},
       {"snapshots", ListOf(snapshot)},
       {"refs", MapOf(ref)},
       {"snapshot-log", ListOf(Object({{"timestamp-ms", Integer()}, {"snapshot-id", Integer()}}))},
       {"metadata-log", ListOf(Object({{"timestamp-ms", Integer()}, {"metadata-file", Text()}}))},
       {"statistics", statistics},
       {"partition-statistics", statistics}});
}

}  // namespace

void NormalizeMetadata(Json& json, int format_version) {
  DropNullMembers(json);
  FillIn(json);
  RequireShape(json, MetadataShape(format_version), "ICEBERG_INVALID_METADATA", "It");
  for (Json& schema : json["schemas"]) Default(schema, "schema-id", 0);
  for (Json& spec : json["partition-specs"]) {
    int id = kFirstPartitionField;
    for (Json& field : spec["fields"]) Default(field, "field-id", id++);
  }
  for (const auto& [name, ref] : json["refs"].items()) {
    ref["type"] = Lower(ref["type"].get<std::string>());
    if (ref["type"] != "branch" && ref["type"] != "tag")
      throw Damaged("ICEBERG_INVALID_METADATA", "{} is neither a branch nor a tag.", name);
  }
  const int64_t current = json.value("current-snapshot-id", int64_t{-1});
  if (current == -1) return;
  Default(json["refs"], kMain, {{"snapshot-id", current}, {"type", "branch"}});
  if (json["refs"][kMain]["snapshot-id"] != current) {
    throw Damaged("ICEBERG_INVALID_METADATA",
                  "The current snapshot is not the one of the branch main.");
  }
}

}  // namespace lakesweep::iceberg
