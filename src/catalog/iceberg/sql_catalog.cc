// The tables of pyiceberg's SQL catalog and of Java's JDBC catalog, in SQLite.

#include <filesystem>

#include "base/error.h"
#include "base/sqlite.h"
#include "base/text.h"
#include "base/uuid.h"
#include "catalog/iceberg/catalogs.h"
#include "table/publish.h"

namespace lakesweep::iceberg {
namespace {

constexpr const char* kThisTable = "catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3";

std::string DatabasePath(const CatalogEntry& entry) {
  const std::string uri = FindProperty(entry.settings, "uri").value_or("");
  const size_t slashes = uri.find(":///");
  if (!uri.starts_with("sqlite") || slashes == std::string::npos) {
    throw Refused("UNSUPPORTED_CATALOG",
                  "The SQL catalog {} is not in SQLite, the only database supported. Its uri must "
                  "be sqlite:///path.",
                  entry.catalog);
  }
  return uri.substr(slashes + 4, uri.find('?') - slashes - 4);
}

class SqlOperations final : public TableOperations {
 public:
  SqlOperations(ObjectStore& store, CatalogEntry entry)
      : store_(store),
        entry_(std::move(entry)),
        path_(DatabasePath(entry_)),
        key_{entry_.catalog, Join(entry_.name_space, "."), entry_.table} {}

  MetadataPtr Load(const MetadataPtr& known) override {
    if (!database_ && !std::filesystem::exists(path_)) return nullptr;
    if (database().Run("SELECT 1 FROM sqlite_master WHERE name = 'iceberg_tables'").empty())
      return nullptr;
    const auto rows = database().Run(
        Format("SELECT metadata_location FROM iceberg_tables WHERE {}{}", kThisTable,
               HasTypeColumn() ? " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : ""),
        key_);
    if (rows.empty()) return nullptr;
    if (known && known->file == rows[0][0]) return known;
    GrantAccess(store_, rows[0][0], entry_.settings);
    MetadataPtr table = Metadata::Read(store_, rows[0][0]);
    for (const std::string& folder :
         {table->location, table->DataFolder(), table->MetadataFolder()})
      GrantAccess(store_, folder, entry_.settings);
    return table;
  }

  MetadataPtr Commit(const MetadataPtr& base, const Updates& updates, Instant now) override {
    const MetadataPtr table =
        Write(MetadataNumber(base->file).value_or(0) + 1, ApplyUpdates(*base, updates, now));
    Sqlite::Row parameters = key_;
    parameters.insert(parameters.end(), {table->file, base->file});
    const auto changed = database().Run(
        Format("UPDATE iceberg_tables SET metadata_location = ?4, previous_metadata_location = ?5 "
               "WHERE {} AND metadata_location = ?5 RETURNING 1",
               kThisTable),
        parameters);
    return changed.empty() ? nullptr : table;
  }

  MetadataPtr Create(Json draft) override {
    database().Run(
        "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL, "
        "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,"
        " metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), PRIMARY KEY "
        "(catalog_name, table_namespace, table_name))");
    if (draft["location"].is_null()) {
      const auto warehouse = FindProperty(entry_.settings, "warehouse");
      if (!warehouse)
        throw BadUsage("ICEBERG_NO_WAREHOUSE",
                       "The catalog {} has no warehouse. Set one, or give a LOCATION.",
                       entry_.catalog);
      draft["location"] = Location::Parse(*warehouse).Child(key_[1]).Child(key_[2]).ToString();
    }
    GrantAccess(store_, draft["location"], entry_.settings);
    RequireUnusedFolder(store_, ToLocation(draft["location"]));
    const MetadataPtr table = Write(0, std::move(draft));
    Sqlite::Row parameters = key_;
    parameters.push_back(table->file);
    const auto added = database().Run(
        Format("INSERT OR IGNORE INTO iceberg_tables (catalog_name, table_namespace, table_name, "
               "metadata_location{}) VALUES (?1, ?2, ?3, ?4{}) RETURNING 1",
               HasTypeColumn() ? ", iceberg_type" : "", HasTypeColumn() ? ", 'TABLE'" : ""),
        parameters);
    return added.empty() ? nullptr : table;
  }

  std::vector<std::vector<std::string>> ListTables() override {
    if (!std::filesystem::exists(path_))
      throw NotFound("CATALOG_NOT_FOUND", "{} does not exist.", path_);
    std::vector<std::vector<std::string>> tables;
    for (const auto& row : database().Run(
             Format("SELECT table_namespace, table_name FROM iceberg_tables WHERE catalog_name = "
                    "?1 AND (?2 = '' OR instr(table_namespace || '.', ?2 || '.') = 1){}",
                    HasTypeColumn() ? " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : ""),
             {key_[0], key_[1]})) {
      const auto parts = Split(row[0], '.');
      tables.emplace_back(parts.begin(), parts.end()).push_back(row[1]);
    }
    return tables;
  }

 private:
  Sqlite& database() {
    if (!database_) database_.emplace(path_, "CATALOG_DATABASE_ERROR");
    return *database_;
  }

  bool HasTypeColumn() {
    return !database()
                .Run(
                    "SELECT 1 FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type'")
                .empty();
  }

  MetadataPtr Write(int64_t number, Json json) {
    const std::string bytes = DumpJson(json);
    const std::string file =
        Format("{}/{:05}-{}.metadata.json", Metadata::Parse(json, "")->MetadataFolder(), number,
               Uuid::Random().ToString());
    store_.Put(ToLocation(file), bytes);
    return Metadata::Parse(std::move(json), file);
  }

  ObjectStore& store_;
  CatalogEntry entry_;
  std::string path_;
  Sqlite::Row key_;
  std::optional<Sqlite> database_;
};

}  // namespace

std::unique_ptr<TableOperations> SqlCatalogOperations(ObjectStore& store, CatalogEntry entry) {
  return std::make_unique<SqlOperations>(store, std::move(entry));
}

}  // namespace lakesweep::iceberg
