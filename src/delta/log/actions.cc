#include "delta/log/actions.h"

#include "delta/log/action_shapes.h"

namespace lakesweep::delta {
namespace {

using Kind = FileAction::Kind;

Json ToJson(const StringMap& map) {
  Json object = Json::object();
  for (const auto& [key, value] : map) object[key] = OrNull(value);
  return object;
}

Json ToJson(const VectorDescriptor& vector) {
  Json object = {{"storageType", vector.storage_type},
                 {"pathOrInlineDv", vector.path_or_inline},
                 {"sizeInBytes", vector.size},
                 {"cardinality", vector.cardinality}};
  if (vector.offset) object["offset"] = *vector.offset;
  return object;
}

}  // namespace

FileAction FileAction::ToRemove(int64_t now_millis, bool changes_data) const {
  FileAction remove = *this;
  remove.kind = Kind::kRemove;
  remove.data_change = changes_data;
  remove.time = now_millis;
  remove.stats.clear();
  remove.tags.clear();
  remove.clustering_provider.reset();
  return remove;
}

void Actions::Add(std::string_view name, Json action) {
  CheckAction(name, action);
  if (name == "commitInfo") {
    commit_info = std::move(action);
  } else if (name == "protocol") {
    protocol = std::move(action);
  } else if (name == "metaData") {
    metadata = std::move(action);
  } else if (name == "txn") {
    transactions.push_back(std::move(action));
  } else if (name == "domainMetadata") {
    domains.push_back(std::move(action));
  } else if (name == "sidecar") {
    sidecars.push_back(std::move(action));
  }
}

std::string_view ActionName(Kind kind) {
  if (kind == Kind::kAdd) return "add";
  return kind == Kind::kRemove ? "remove" : "cdc";
}

std::optional<Kind> FileActionKind(std::string_view name) {
  for (const Kind kind : {Kind::kAdd, Kind::kRemove, Kind::kChange}) {
    if (name == ActionName(kind)) return kind;
  }
  return std::nullopt;
}

Json ToJson(const FileAction& action) {
  Json object = {{"path", action.path}, {"dataChange", action.data_change}};
  const auto set = [&](const char* key, const auto& value) {
    if (value) object[key] = *value;
  };
  set("size", action.size);
  set(action.kind == Kind::kRemove ? "deletionTimestamp" : "modificationTime", action.time);
  set("baseRowId", action.base_row_id);
  set("defaultRowCommitVersion", action.default_row_commit_version);
  set("clusteringProvider", action.clustering_provider);
  if (action.partition_values) object["partitionValues"] = ToJson(*action.partition_values);
  if (!action.stats.empty()) object["stats"] = action.stats;
  if (!action.tags.empty()) object["tags"] = ToJson(action.tags);
  if (action.vector) object["deletionVector"] = ToJson(*action.vector);
  if (action.kind == Kind::kRemove) {
    object["extendedFileMetadata"] = action.partition_values && action.size;
  }
  return object;
}

std::string ToJsonLines(const Actions& actions) {
  std::string lines;
  const auto write = [&](std::string_view name, const Json& action) {
    lines.append("{\"").append(name).append("\":").append(DumpJson(action)).append("}\n");
  };
  // In-commit timestamps require commitInfo to come first.
  if (actions.commit_info) write("commitInfo", *actions.commit_info);
  if (actions.protocol) write("protocol", *actions.protocol);
  if (actions.metadata) write("metaData", *actions.metadata);
  for (const Json& transaction : actions.transactions) write("txn", transaction);
  for (const Json& domain : actions.domains) write("domainMetadata", domain);
  for (const FileAction& file : actions.files) write(ActionName(file.kind), ToJson(file));
  return lines;
}

}  // namespace lakesweep::delta
