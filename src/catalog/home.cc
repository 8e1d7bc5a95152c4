#include "catalog/home.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/uuid.h"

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
          "CREATE TABLE streams (checkpoint TEXT NOT NULL PRIMARY KEY, source TEXT NOT NULL, "
          "filter TEXT NOT NULL)",
          "CREATE TABLE reserved_folders (name TEXT NOT NULL PRIMARY KEY, location TEXT NOT NULL)",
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
  database.Run("BEGIN IMMEDIATE");
  for (size_t version = read_version(); version < Migrations().size(); ++version) {
    for (const std::string& statement : Migrations()[version]) database.Run(statement);
  }
  database.Run(Format("PRAGMA user_version = {}", Migrations().size()));
  database.Run("COMMIT");
  return database;
}

Sqlite::Row NamespaceKey(FullName name) {
  name.resize(2);
  return name;
}

}  // namespace

Sqlite& Home::ForReading() {
  std::error_code unreadable;
  if (stored_ || std::filesystem::exists(folder_ / kFileName, unreadable) || unreadable) {
    return ForWriting();
  }
  if (!blank_) blank_ = OpenMigrated(":memory:");
  return *blank_;
}

Sqlite& Home::ForWriting() {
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

std::string Home::Spelling(const Location& table) {
  if (table.store().empty()) return table.ToString();
  for (const auto& row : ForReading().Run("SELECT location FROM (SELECT location FROM tables UNION "
                                          "SELECT location FROM enrolments)"
                                          "  WHERE instr(location, ?)",
                                          {table.key()})) {
    if (Location::Parse(row[0]) == table) return row[0];
  }
  return table.ToString();
}

bool Home::HasNamespace(const FullName& name) {
  return !ForReading()
              .Run("SELECT 1 FROM namespaces WHERE catalog = ? AND schema = ?", NamespaceKey(name))
              .empty();
}

bool Home::CreateNamespace(const FullName& name) {
  const std::string rows = name.size() == 1 ? "(?1, ?2), (?1, 'default')" : "(?1, ?2)";
  return !ForWriting()
              .Run("INSERT OR IGNORE INTO namespaces (catalog, schema) VALUES " + rows +
                       " RETURNING 1",
                   NamespaceKey(name))
              .empty();
}

void Home::SetSwitch(const FullName& name_space, PassSwitch value) {
  Sqlite::Row parameters = NamespaceKey(name_space);
  parameters.emplace_back(ToString(value));
  ForWriting().Run("UPDATE namespaces SET passes = ?3 WHERE catalog = ?1 AND schema = ?2",
                   parameters);
}

PassSwitch Home::InheritedSwitch(const Location& table) {
  const auto disabling = ForReading().Run(
      "SELECT 1 FROM tables t"
      "  JOIN namespaces s ON s.catalog = t.catalog AND s.schema = t.schema"
      "  JOIN namespaces c ON c.catalog = t.catalog AND c.schema = ''"
      "  WHERE t.location = ? AND coalesce(nullif(s.passes, 'INHERIT'), c.passes) = 'DISABLE'",
      {Spelling(table)});
  return disabling.empty() ? PassSwitch::kEnable : PassSwitch::kDisable;
}

std::optional<Location> Home::FindTable(const FullName& name) {
  const auto rows = ForReading().Run(
      "SELECT location FROM tables WHERE catalog = ? AND schema = ? AND name = ?", name);
  return rows.empty() ? std::nullopt : std::optional(Location::Parse(rows[0][0]));
}

std::vector<NamedTable> Home::ListTables(const FullName& schema) {
  std::vector<NamedTable> tables;
  for (const auto& row : ForReading().Run(
           "SELECT name, location FROM tables WHERE catalog = ? AND schema = ? ORDER BY name",
           schema)) {
    tables.push_back({{schema.at(0), schema.at(1), row[0]}, Location::Parse(row[1])});
  }
  return tables;
}

std::optional<FullName> Home::NameOf(const Location& table) {
  const auto rows = ForReading().Run(
      "SELECT catalog, schema, name FROM tables WHERE location = ? ORDER BY 1, 2, 3 LIMIT 1",
      {Spelling(table)});
  return rows.empty() ? std::nullopt : std::optional(rows[0]);
}

bool Home::AddTable(const NamedTable& table) {
  Sqlite::Row parameters = table.name;
  parameters.push_back(Spelling(table.location));
  return !ForWriting()
              .Run("INSERT OR IGNORE INTO tables VALUES (?, ?, ?, ?) RETURNING 1", parameters)
              .empty();
}

void Home::ForgetTable(const NamedTable& table) {
  // In this order, an interruption never leaves a forgotten table enrolled.
  Sqlite::Row parameters = table.name;
  parameters.push_back(Spelling(table.location));
  ForWriting().Run(
      "DELETE FROM enrolments WHERE location = ?4 AND NOT EXISTS (SELECT 1 FROM tables"
      "  WHERE location = ?4 AND (catalog, schema, name) <> (?1, ?2, ?3))",
      parameters);
  ForWriting().Run("DELETE FROM reserved_folders WHERE name = ?", {Join(table.name, ".")});
  ForWriting().Run("DELETE FROM tables WHERE catalog = ? AND schema = ? AND name = ?", table.name);
}

Location Home::NewTableFolder(const FullName& name) const {
  // A dropped table keeps its files, so its name alone would not do.
  return Location::Parse(folder_.string())
      .Child(Format("tables/{}-{}", Join(name, "/"), Uuid::Random().ToString().substr(0, 8)));
}

Location Home::FolderForStream(const FullName& name) {
  const auto rows = ForWriting().Run(
      "INSERT INTO reserved_folders VALUES (?, ?) ON CONFLICT DO UPDATE SET name = name RETURNING "
      "location",
      {Join(name, "."), NewTableFolder(name).ToString()});
  return Location::Parse(rows.at(0).at(0));
}

void Home::AddStream(const StreamEntry& stream) {
  const Sqlite::Row row = {stream.checkpoint.ToString(), stream.source.ToString(), stream.filter};
  if (!ForReading()
           .Run("SELECT 1 FROM streams WHERE (checkpoint, source, filter) = (?, ?, ?)", row)
           .empty())
    return;
  ForWriting().Run("INSERT OR REPLACE INTO streams VALUES (?, ?, ?)", row);
}

void Home::RemoveStream(const Location& checkpoint) {
  ForReading().Run("DELETE FROM streams WHERE checkpoint = ?", {checkpoint.ToString()});
}

std::vector<StreamEntry> Home::ListStreams() {
  std::vector<StreamEntry> streams;
  for (const auto& row :
       ForReading().Run("SELECT checkpoint, source, filter FROM streams ORDER BY checkpoint")) {
    streams.push_back({Location::Parse(row[0]), Location::Parse(row[1]), row[2]});
  }
  return streams;
}

void Home::SetEnrolled(const Location& table, bool enrolled) {
  if (enrolled) {
    ForWriting().Run("INSERT OR IGNORE INTO enrolments VALUES (?)", {Spelling(table)});
  } else {
    ForReading().Run("DELETE FROM enrolments WHERE location = ?", {Spelling(table)});
  }
}

std::vector<Location> Home::ListEnrolled() {
  const auto rows = ForReading().Run("SELECT location FROM enrolments ORDER BY location");
  std::vector<Location> tables(rows.size());
  std::ranges::transform(rows, tables.begin(), [](auto& row) { return Location::Parse(row[0]); });
  return tables;
}

}  // namespace lakesweep
