#include "home/home_database.h"

#include <vector>

#include "base/error.h"

namespace lakesweep {
namespace {

constexpr const char* kFileName = "home.db";

// Step n takes the database from version n to n + 1. A released step never changes.
const std::vector<std::vector<std::string>>& Migrations() {
  static const std::vector<std::vector<std::string>> kSteps = {
      {
          // A catalog's own row has an empty schema.
          R"(CREATE TABLE namespaces (catalog TEXT NOT NULL, schema TEXT NOT NULL,
           passes TEXT NOT NULL DEFAULT 'INHERIT', PRIMARY KEY (catalog, schema)))",
          R"(CREATE TABLE tables (catalog TEXT NOT NULL, schema TEXT NOT NULL, name TEXT NOT NULL,
           location TEXT NOT NULL, PRIMARY KEY (catalog, schema, name)))",
          "CREATE INDEX tables_by_location ON tables (location)",
          "CREATE TABLE enrolments (location TEXT NOT NULL PRIMARY KEY)",
          "INSERT INTO namespaces (catalog, schema) VALUES ('main', ''), ('main', 'default')",
      },
      {
          R"(CREATE TABLE streams (checkpoint TEXT NOT NULL PRIMARY KEY, source TEXT NOT NULL,
           filter TEXT NOT NULL))",
          "CREATE TABLE reserved_folders (name TEXT NOT NULL PRIMARY KEY, location TEXT NOT NULL)",
      },
      {
          "CREATE TABLE metastore AS SELECT lower(hex(randomblob(16))) AS id",
          "CREATE TABLE streaming_tables (location TEXT NOT NULL PRIMARY KEY)",
          R"(CREATE VIEW scheduled_tables AS
           SELECT location FROM enrolments UNION SELECT location FROM streaming_tables)",
          R"(CREATE TABLE operations (number INTEGER PRIMARY KEY AUTOINCREMENT,
           location TEXT NOT NULL, name TEXT NOT NULL, table_id TEXT NOT NULL, type TEXT NOT NULL,
           id TEXT NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL,
           metrics TEXT NOT NULL, usage REAL NOT NULL, error_class TEXT NOT NULL,
           error TEXT NOT NULL))",
          "CREATE INDEX operations_by_table ON operations (location, started)",
          "CREATE INDEX operations_by_time ON operations (started)",
          R"(CREATE TABLE table_states (location TEXT NOT NULL PRIMARY KEY, last_run INTEGER,
           last_success INTEGER, next_run INTEGER, attempts INTEGER NOT NULL DEFAULT 0,
           last_error TEXT, failures INTEGER NOT NULL DEFAULT 0,
           rows_deleted INTEGER NOT NULL DEFAULT 0, bytes_reclaimed INTEGER NOT NULL DEFAULT 0,
           deadline INTEGER, receipt TEXT))",
          "CREATE TABLE principals (name TEXT NOT NULL PRIMARY KEY, token_hash TEXT NOT NULL)",
          // The metastore's name is empty.
          R"(CREATE TABLE grants (principal TEXT NOT NULL, securable TEXT NOT NULL,
           privilege TEXT NOT NULL, PRIMARY KEY (principal, securable, privilege)))",
          R"(CREATE TABLE alerts (name TEXT NOT NULL PRIMARY KEY, query TEXT NOT NULL,
           webhook TEXT NOT NULL, every INTEGER NOT NULL, seen INTEGER NOT NULL, next_run INTEGER,
           last_fired INTEGER, last_error TEXT))",
      },
      {
          "ALTER TABLE table_states ADD table_id TEXT",
          "ALTER TABLE table_states ADD facts TEXT",
          "ALTER TABLE table_states ADD policy_since INTEGER",
          "ALTER TABLE table_states ADD changes INTEGER NOT NULL DEFAULT 0",
          "ALTER TABLE table_states ADD checked_changes INTEGER NOT NULL DEFAULT 0",
          "ALTER TABLE table_states ADD next_check INTEGER",
          "ALTER TABLE table_states ADD earliest_recheck INTEGER",
          "ALTER TABLE table_states ADD barred TEXT",
          // Nothing tells whether a table is still as it was checked. A deadline without a finding
          // belongs to no row.
          R"(UPDATE table_states SET changes = 1,
           deadline = iif(receipt ->> 'verdict' = 'clean', NULL, deadline),
           table_id = (SELECT table_id FROM operations o WHERE o.location = table_states.location
           AND o.table_id <> '' ORDER BY started DESC LIMIT 1))",
          R"(CREATE VIEW tracked_tables AS SELECT location FROM tables
           UNION SELECT location FROM scheduled_tables
           UNION SELECT location FROM table_states WHERE facts IS NOT NULL)",
      }};
  return kSteps;
}

Sqlite OpenMigrated(const std::string& path) {
  Sqlite database(path, "HOME_DATABASE_ERROR");
  const auto read_version = [&] {
    const size_t version = std::stoul(database.Run("PRAGMA user_version").at(0).at(0));
    if (version <= Migrations().size()) return version;
    throw Refused("UNSUPPORTED_FORMAT_VERSION",
                  "{} is from a later release of lakesweep. Upgrade, or use another --home.", path);
  };
  if (read_version() == Migrations().size()) return database;
  // Another process may be doing the same, so look again under the lock.
  database.Transact([&] {
    for (size_t version = read_version(); version < Migrations().size(); ++version) {
      for (const std::string& statement : Migrations()[version]) database.Run(statement);
    }
    database.Run(Format("PRAGMA user_version = {}", Migrations().size()));
  });
  return database;
}

}  // namespace

Sqlite& HomeDatabase::ForReading() {
  std::error_code unreadable;
  if (stored_ || std::filesystem::exists(folder_ / kFileName, unreadable) || unreadable) {
    return ForWriting();
  }
  if (!blank_) blank_ = OpenMigrated(":memory:");
  return *blank_;
}

Sqlite& HomeDatabase::ForWriting() {
  if (stored_) return *stored_;
  std::error_code code;
  std::filesystem::create_directories(folder_, code);
  if (code) {
    throw Failed("HOME_DATABASE_ERROR",
                 "Cannot create the home {}: {}. Choose another with --home.", folder_.string(),
                 code.message());
  }
  return stored_.emplace(OpenMigrated(folder_ / kFileName));
}

}  // namespace lakesweep
