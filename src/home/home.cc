#include "home/home.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/uuid.h"

namespace lakesweep {
namespace {

Sqlite::Row NamespaceKey(FullName name) {
  name.resize(2);
  return name;
}

constexpr const char* kNamesWithSwitch =
    "SELECT t.catalog, t.schema, t.name, t.location,"
    "  coalesce(nullif(s.passes, 'INHERIT'), c.passes) = 'DISABLE' AS is_disabled FROM tables t"
    "  JOIN namespaces s ON s.catalog = t.catalog AND s.schema = t.schema"
    "  JOIN namespaces c ON c.catalog = t.catalog AND c.schema = ''";

}  // namespace

std::string Home::Spelling(const Location& table) {
  if (table.store().empty() ||
      !ForReading()
           .Run("SELECT 1 WHERE ?1 IN (SELECT location FROM table_states) OR ?1 IN enrolments",
                {table.ToString()})
           .empty())
    return table.ToString();
  for (const auto& row :
       ForReading().Run("SELECT location FROM (SELECT location FROM tables UNION "
                        "SELECT location FROM scheduled_tables UNION "
                        "SELECT location FROM table_states) WHERE instr(location, ?)",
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
      Format("{} WHERE t.location = ? AND is_disabled", kNamesWithSwitch), {Spelling(table)});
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

std::vector<NamedTable> Home::ListNames() {
  std::vector<NamedTable> names;
  for (const auto& row : ForReading().Run(Format("{} ORDER BY 1, 2, 3", kNamesWithSwitch)))
    names.push_back({{row[0], row[1], row[2]}, Location::Parse(row[3]), row[4] == "1"});
  return names;
}

std::vector<FullName> Home::NamesOf(const Location& table) {
  return ForReading().Run(
      "SELECT catalog, schema, name FROM tables WHERE location = ? ORDER BY 1, 2, 3",
      {Spelling(table)});
}

std::optional<FullName> Home::NameOf(const Location& table) {
  const auto names = NamesOf(table);
  return names.empty() ? std::nullopt : std::optional(names[0]);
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
  for (const char* list : {"enrolments", "streaming_tables"}) {
    ForWriting().Run(
        Format("DELETE FROM {} WHERE location = ?4 AND NOT EXISTS (SELECT 1 FROM tables"
               "  WHERE location = ?4 AND (catalog, schema, name) <> (?1, ?2, ?3))",
               list),
        parameters);
  }
  // Otherwise the next table of this name would inherit the grants.
  ForWriting().Run("DELETE FROM grants WHERE securable = ?", {Join(table.name, ".")});
  ForWriting().Run("DELETE FROM reserved_folders WHERE name = ?", {Join(table.name, ".")});
  ForWriting().Run("DELETE FROM tables WHERE catalog = ? AND schema = ? AND name = ?", table.name);
}

Location Home::NewTableFolder(const FullName& name) const {
  // A dropped table keeps its files, so its name alone would not do.
  return Location::Parse(database_.folder().string())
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

void Home::SetStreaming(const Location& table, bool streaming) {
  if (streaming) {
    ForWriting().Run("INSERT OR IGNORE INTO streaming_tables VALUES (?)", {Spelling(table)});
  } else {
    ForReading().Run("DELETE FROM streaming_tables WHERE location = ?", {Spelling(table)});
  }
}

bool Home::IsStreaming(const Location& table) {
  return !ForReading()
              .Run("SELECT 1 FROM streaming_tables WHERE location = ?", {Spelling(table)})
              .empty();
}

std::vector<Location> Home::ListEnrolled() {
  return ListLocations("SELECT location FROM enrolments");
}

std::vector<Location> Home::ListKnown() {
  return ListLocations("SELECT location FROM tables UNION SELECT location FROM scheduled_tables");
}

std::vector<Location> Home::ListTracked() {
  return ListLocations("SELECT location FROM tracked_tables");
}

void Home::Untrack(const Location& table) {
  ForReading().Run(
      "UPDATE table_states SET facts = NULL WHERE location = ?1 AND ?1 NOT IN "
      "(SELECT location FROM tables UNION SELECT location FROM scheduled_tables)",
      {Spelling(table)});
}

std::vector<Location> Home::ListLocations(const std::string& query) {
  const auto rows = ForReading().Run(query + " ORDER BY 1");
  std::vector<Location> tables(rows.size());
  std::ranges::transform(rows, tables.begin(), [](auto& row) { return Location::Parse(row[0]); });
  return tables;
}

}  // namespace lakesweep
