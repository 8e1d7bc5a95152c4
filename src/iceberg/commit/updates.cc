// Applies TableUpdate objects to table metadata, as a catalog would.

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/commit/table_operations.h"
#include "table/conventions.h"

namespace lakesweep::iceberg {
namespace {

void EraseIf(Json& list, const std::function<bool(const Json&)>& unwanted) {
  std::erase_if(list.get_ref<Json::array_t&>(), unwanted);
}

void RemoveSnapshots(const std::set<int64_t>& ids, Json& table) {
  const auto is_removed = [&](const Json& entry) { return ids.contains(entry.at("snapshot-id")); };
  EraseIf(table["snapshots"], is_removed);
  // With a gap, the log would give the wrong snapshot for the time in it.
  auto& log = table["snapshot-log"].get_ref<Json::array_t&>();
  log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_removed).base());
}

void ApplyUpdate(Json update, int64_t now, Json& table) {
  const std::string action = update.at("action");
  update.erase("action");
  if (action == "add-snapshot") {
    const Json& snapshot = update["snapshot"];
    table["snapshots"].push_back(snapshot);
    if (snapshot.contains("sequence-number"))
      table["last-sequence-number"] = snapshot["sequence-number"];
    if (snapshot.contains("added-rows"))
      table["next-row-id"] =
          snapshot["first-row-id"].get<int64_t>() + snapshot["added-rows"].get<int64_t>();
  } else if (action == "set-snapshot-ref") {
    update.erase("ref-name");
    table["refs"][kMain] = update;
    table["current-snapshot-id"] = update["snapshot-id"];
    table["snapshot-log"].push_back(
        {{"timestamp-ms", now}, {"snapshot-id", update["snapshot-id"]}});
  } else if (action == "remove-snapshot-ref") {
    table["refs"].erase(update["ref-name"].get<std::string>());
  } else if (action == "remove-statistics" || action == "remove-partition-statistics") {
    EraseIf(table[action.substr(action.find('-') + 1)],
            [&](const Json& file) { return file.at("snapshot-id") == update["snapshot-id"]; });
  } else if (action == "set-properties") {
    table["properties"].update(update["updates"]);
  } else if (action == "remove-properties") {
    for (const Json& key : update["removals"]) table["properties"].erase(key.get<std::string>());
  } else if (action == "add-schema") {
    table["schemas"].push_back(update["schema"]);
    table["last-column-id"] = update["last-column-id"];
  } else if (action == "set-current-schema") {
    table["current-schema-id"] = table["schemas"].back()["schema-id"];
    if (table.contains("schema")) table["schema"] = table["schemas"].back();
  } else {
    throw Failed("INTERNAL_ERROR", "The update {} is not known.", action);
  }
}

}  // namespace

Json ApplyUpdates(const Metadata& base, const Updates& updates, Instant now) {
  Json table = base.json;
  const int64_t before = table.at("last-updated-ms");
  const int64_t time = std::max(before, ToMillis(now));
  table["last-updated-ms"] = time;
  std::set<int64_t> removed;
  for (const Json& update : updates.list) {
    if (update["action"] == "remove-snapshots") {
      removed.insert(update["snapshot-ids"].at(0).get<int64_t>());
    } else {
      ApplyUpdate(update, time, table);
    }
  }
  RemoveSnapshots(removed, table);

  auto& log = table["metadata-log"].get_ref<Json::array_t&>();
  log.push_back({{"timestamp-ms", before}, {"metadata-file", base.file}});
  const int64_t most = std::max<int64_t>(
      1,
      IntegerProperty(base.properties, "write.metadata.previous-versions-max", INT32_MIN, INT32_MAX)
          .value_or(100));
  int64_t dropped = std::max<int64_t>(0, std::ssize(log) - most);
  const auto replaced_at = [&](int64_t index) {
    return FromMillis(index + 1 < std::ssize(log) ? log[index + 1].at("timestamp-ms").get<int64_t>()
                                                  : time);
  };
  while (dropped < std::ssize(log) && replaced_at(dropped) <= updates.forget_files_until) ++dropped;
  log.erase(log.begin(), log.begin() + dropped);
  return table;
}

std::optional<int64_t> MetadataNumber(std::string_view path) {
  std::string_view name = path.substr(path.rfind('/') + 1);
  if (!IsIcebergMetadataName(name)) return std::nullopt;
  if (name.starts_with('v')) name.remove_prefix(1);
  return ParseNumber<int32_t>(name.substr(0, name.find_first_of("-.")));
}

}  // namespace lakesweep::iceberg
