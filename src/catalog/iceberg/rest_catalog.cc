#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/json_shape.h"
#include "base/text.h"
#include "catalog/iceberg/catalogs.h"
#include "catalog/iceberg/rest_client.h"

namespace lakesweep::iceberg {
namespace {

// No requirement covers properties, or a ref that has yet to exist.
Json RequirementsFor(const Metadata& base) {
  Json list =
      Json::array({{{"type", "assert-table-uuid"}, {"uuid", base.uuid}},
                   {{"type", "assert-current-schema-id"}, {"current-schema-id", base.schema_id}},
                   {{"type", "assert-last-assigned-field-id"},
                    {"last-assigned-field-id", base.json.at("last-column-id")}},
                   {{"type", "assert-default-spec-id"}, {"default-spec-id", base.spec_id}}});
  if (!base.refs.contains(kMain))
    list.push_back({{"type", "assert-ref-snapshot-id"}, {"ref", kMain}, {"snapshot-id", nullptr}});
  for (const auto& [name, ref] : base.refs)
    list.push_back(
        {{"type", "assert-ref-snapshot-id"}, {"ref", name}, {"snapshot-id", ref.snapshot}});
  return list;
}

// Whether `table` shows the effect of `update`. nullopt if the update leaves no sure sign.
std::optional<bool> Shows(const Metadata& table, const Json& update) {
  const std::string action = update.at("action");
  if (action == "remove-snapshots") return !table.snapshots.contains(update["snapshot-ids"].at(0));
  if (action == "set-snapshot-ref")
    return table.current() != nullptr && table.current()->id == update["snapshot-id"];
  if (action == "add-schema")
    return table.schema_json.at(table.schema_id)["fields"] == update["schema"]["fields"];
  if (action == "remove-properties") {
    return std::ranges::none_of(update["removals"], [&](const Json& key) {
      return table.properties.contains(key.get<std::string>());
    });
  }
  if (action != "set-properties") return std::nullopt;
  return std::ranges::all_of(
      update["updates"].get<std::map<std::string, std::string>>(),
      [&](auto& one) { return FindProperty(table.properties, one.first) == one.second; });
}

bool HasLanded(const Metadata& table, const Json& updates) {
  bool is_shown = false;
  for (const Json& update : updates) {
    // The snapshot id is unique to our commit, whatever has been committed since.
    if (update.at("action") == "add-snapshot")
      return table.snapshots.contains(update["snapshot"]["snapshot-id"]);
    const auto shown = Shows(table, update);
    if (shown == false) return false;
    is_shown = is_shown || shown.has_value();
  }
  return is_shown;
}

class RestOperations final : public TableOperations {
 public:
  RestOperations(ObjectStore& store, CatalogEntry entry)
      : store_(store), entry_(std::move(entry)), client_(entry_.catalog, entry_.settings) {}

  MetadataPtr Load(const MetadataPtr& /*known*/) override {
    const auto reply = client_.Get(TablePath() + "?snapshots=all");
    if (reply.status == 404) return nullptr;
    if (reply.status != 200) client_.Fail(reply, "load the table");
    return Accept(reply.body);
  }

  MetadataPtr Commit(const MetadataPtr& base, const Updates& updates, Instant /*now*/) override {
    const auto reply = client_.Post(
        TablePath(), {{"identifier", {{"namespace", entry_.name_space}, {"name", entry_.table}}},
                      {"requirements", RequirementsFor(*base)},
                      {"updates", updates.list}});
    const bool is_rejected = reply.status == 409 || reply.status == 429;
    if (!is_rejected && reply.status >= 400 && reply.status < 500 && reply.status != 408)
      client_.Fail(reply, "commit");
    // Even a conflict can be with our own commit, if a gateway has sent it twice.
    std::string trouble = reply.trouble;
    try {
      if (reply.status == 200 && reply.body.contains("metadata")) return Parse(reply.body);
      MetadataPtr table = Load(nullptr);
      if (table && HasLanded(*table, updates.list)) return table;
      if (is_rejected) return nullptr;
    } catch (const Error& error) {
      trouble += Format("; {}", error.what());
    }
    throw Retryable("COMMIT_STATE_UNKNOWN",
                    "Could not confirm the commit ({}). The table is sound whether or not it "
                    "landed; see DESCRIBE HISTORY.",
                    trouble);
  }

  MetadataPtr Create(Json draft) override {
    Json request = {{"name", entry_.table},
                    {"schema", draft["schemas"][0]},
                    {"partition-spec", draft["partition-specs"][0]},
                    {"properties", draft["properties"]}};
    request["properties"]["format-version"] = DumpJson(draft["format-version"]);
    if (!draft["location"].is_null()) request["location"] = draft["location"];
    const auto reply = client_.Post(TablesPath(entry_.name_space), request);
    if (reply.status == 409) return nullptr;
    if (reply.status != 200) client_.Fail(reply, "create the table");
    return Accept(reply.body);
  }

  bool notices_properties() const override { return false; }
  std::optional<Duration> metadata_min_age() const override { return std::nullopt; }

  std::vector<std::vector<std::string>> ListTables() override {
    std::vector<std::vector<std::string>> tables;
    std::vector<std::vector<std::string>> namespaces = {entry_.name_space};
    for (size_t i = 0; i < namespaces.size(); ++i) {
      const std::vector<std::string> parent = namespaces[i];
      for (const Json& child :
           ListAll(parent.empty() ? "namespaces?" : "namespaces?parent=" + Encode(parent) + "&",
                   "namespaces", shape::ListOf(shape::Text()))) {
        // A server without nested namespaces may ignore `parent`.
        if (child.size() > parent.size()) namespaces.push_back(child);
      }
      if (parent.empty()) continue;
      for (const Json& table : ListAll(TablesPath(parent) + "?", "identifiers",
                                       shape::Object({{"name", shape::Text()}})))
        tables.emplace_back(parent).push_back(table.at("name"));
    }
    return tables;
  }

 private:
  // `path` ends in `?` or `&`.
  std::vector<Json> ListAll(const std::string& path, const char* member, const Shape& item) {
    std::vector<Json> items;
    std::set<std::string> seen;
    for (std::string token; seen.insert(token).second;) {
      const auto reply = client_.Get(token.empty() ? path.substr(0, path.size() - 1)
                                                   : path + "pageToken=" + EncodeComponent(token));
      // Glue answers 400 when asked for the namespaces below a database.
      if (reply.status == 400 && path.contains("parent=")) break;
      if (reply.status != 200) client_.Fail(reply, "list its tables");
      RequireReply(reply.body,
                   shape::Object({{member, shape::Optional(shape::ListOf(item))},
                                  {"next-page-token", shape::Optional(shape::Text())}}));
      items.append_range(
          Member<std::vector<Json>>(reply.body, member).value_or(std::vector<Json>()));
      token = Member<std::string>(reply.body, "next-page-token").value_or("");
    }
    return items;
  }

  std::string Encode(std::vector<std::string> name_space) {
    std::ranges::transform(name_space, name_space.begin(), EncodeComponent);
    return Join(name_space,
                FindProperty(client_.settings(), "namespace-separator").value_or("%1F"));
  }
  std::string TablesPath(const std::vector<std::string>& name_space) {
    return Format("namespaces/{}/tables", Encode(name_space));
  }
  std::string TablePath() {
    return TablesPath(entry_.name_space) + "/" + EncodeComponent(entry_.table);
  }

  void RequireReply(const Json& reply, const Shape& shape) const try {
    RequireShape(reply, shape, "CATALOG_ERROR", "The reply of the catalog " + entry_.catalog);
  } catch (const Error& error) {
    // Not kDamaged: the fault is in the reply, not in anything stored.
    throw Failed(error.error_class(), "{}", error.what());
  }

  MetadataPtr Parse(const Json& reply) const {
    using namespace shape;
    RequireReply(reply, Object({{"metadata", Object({})},
                                {"metadata-location", Optional(Text())},
                                {"storage-credentials",
                                 Optional(ListOf(Object({{"prefix", Optional(Text())}})))}}));
    return Metadata::Parse(reply["metadata"],
                           Member<std::string>(reply, "metadata-location").value_or(""));
  }

  // Each load renews the vended credentials.
  MetadataPtr Accept(const Json& reply) {
    MetadataPtr table = Parse(reply);
    const auto with = [](Properties settings, const Json& more) {
      for (const auto& [key, value] : more.items()) {
        if (value.is_string()) settings[key] = value;
      }
      return settings;
    };
    const Properties common = with(client_.settings(), reply.value("config", Json()));
    for (const std::string& folder :
         {table->location, table->DataFolder(), table->MetadataFolder()}) {
      Properties settings = common;
      size_t longest = 0;
      for (const Json& vended : reply.value("storage-credentials", Json::array())) {
        const std::string prefix = Member<std::string>(vended, "prefix").value_or("");
        if (!(folder + "/").starts_with(prefix) || prefix.size() < longest) continue;
        longest = prefix.size();
        settings = with(common, vended.value("config", Json()));
      }
      GrantAccess(store_, folder, settings);
    }
    return table;
  }

  ObjectStore& store_;
  CatalogEntry entry_;
  RestClient client_;
};

}  // namespace

std::unique_ptr<TableOperations> RestCatalogOperations(ObjectStore& store, CatalogEntry entry) {
  return std::make_unique<RestOperations>(store, std::move(entry));
}

}  // namespace lakesweep::iceberg
