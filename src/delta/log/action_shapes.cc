#include "delta/log/action_shapes.h"

#include "base/format.h"
#include "base/json_shape.h"

namespace lakesweep::delta {
namespace {

using shape::Flag, shape::Integer, shape::ListOf, shape::MapOf, shape::Object, shape::Optional,
    shape::Text;

constexpr const char* kInvalidAction = "DELTA_INVALID_ACTION";

void DropMisfit(Json& object, std::string_view member, const Shape& shape) {
  const auto found = object.find(member);
  if (found != object.end() && !HasShape(*found, shape)) object.erase(found);
}

void CheckMetadata(Json& action) {
  static const Shape kShape =
      Object({{"id", Optional(Text())},
              {"format", Optional(Object({{"provider", Optional(Text())}}))},
              {"schemaString", Optional(Text())},
              {"partitionColumns", Optional(ListOf(Text()))},
              {"configuration", Optional(MapOf(Optional(Text())))}});
  RequireShape(action, kShape, kInvalidAction, "A metaData action");
  for (const char* member : {"name", "description"}) DropMisfit(action, member, Optional(Text()));
  DropMisfit(action, "createdTime", Optional(Integer()));
  if (!action.contains("format")) return;
  DropMisfit(action["format"], "provider", Text());
  DropMisfit(action["format"], "options", MapOf(Optional(Text())));
}

// Writers give a path of names, though the protocol's example has plain ones and objects.
void CheckClusteringColumn(const Json& column, std::string_view what) {
  const Json path = column.is_object() ? column.value("physicalName", Json()) : column;
  if (!path.is_string()) RequireShape(path, ListOf(Text()), kInvalidAction, what);
}

void CheckDomain(const Json& action) {
  static const Shape kShape = Object(
      {{"domain", Text()}, {"configuration", Optional(Text())}, {"removed", Optional(Flag())}});
  RequireShape(action, kShape, kInvalidAction, "A domainMetadata action");
  const std::string domain = action["domain"];
  if (Member<bool>(action, "removed") == true ||
      (domain != "delta.clustering" && domain != "delta.rowTracking"))
    return;
  const std::string what = "The domain " + domain;
  const Json settings = ParseJson(Member<std::string>(action, "configuration").value_or(""), what);
  RequireShape(settings, Object({}), kInvalidAction, what);
  if (settings.contains("rowIdHighWaterMark"))
    RequireShape(settings, Object({{"rowIdHighWaterMark", Integer()}}), kInvalidAction, what);
  for (const Json& column : settings.value("clusteringColumns", Json()))
    CheckClusteringColumn(column, what);
}

}  // namespace

void CheckAction(std::string_view name, Json& action) {
  const auto require = [&](const Shape& shape) {
    RequireShape(action, shape, kInvalidAction, Format("A {} action", name));
  };
  if (name == "commitInfo") {
    DropMisfit(action, "operationParameters", Object({}));
  } else if (name == "protocol") {
    require(Object({{"minReaderVersion", Integer()},
                    {"minWriterVersion", Optional(Integer())},
                    {"readerFeatures", Optional(ListOf(Text()))},
                    {"writerFeatures", Optional(ListOf(Text()))}}));
  } else if (name == "metaData") {
    CheckMetadata(action);
  } else if (name == "txn") {
    require(Object({{"appId", Text()}, {"version", Optional(Integer())}}));
    DropMisfit(action, "lastUpdated", Optional(Integer()));
  } else if (name == "domainMetadata") {
    CheckDomain(action);
  } else if (name == "sidecar") {
    require(Object({{"path", Text()}}));
  }
}

}  // namespace lakesweep::delta
