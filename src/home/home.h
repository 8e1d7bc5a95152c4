#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "home/home_database.h"
#include "lifecycle/rules/policy.h"
#include "storage/location.h"

namespace lakesweep {

// A catalog, a schema in it, or a table in that: one, two or three parts, in lower case.
using FullName = std::vector<std::string>;

struct NamedTable {
  FullName name;
  Location location;
  // By the name's schema or catalog. Only ListNames tells.
  bool is_disabled = false;
};

struct StreamEntry {
  Location checkpoint;
  Location source;
  // Which of the source's files it reads, in the terms of `ingest`.
  std::string filter;
};

// lakesweep's own metastore: table names, enrolled tables, pass switches and streams. The list of
// streams keeps one stream from cleaning up a source file that another has yet to load.
class Home {
 public:
  explicit Home(std::filesystem::path folder) : database_(std::move(folder)) {}

  HomeDatabase& database() { return database_; }

  bool HasNamespace(const FullName& name);
  // Returns false if it exists already. A catalog comes with the schema `default`.
  bool CreateNamespace(const FullName& name);
  void SetSwitch(const FullName& name_space, PassSwitch value);
  // The switch that the table inherits from the schemas and catalogs that name it. If any of them
  // disables passes, they are disabled.
  PassSwitch InheritedSwitch(const Location& table);

  std::optional<Location> FindTable(const FullName& name);
  std::vector<NamedTable> ListTables(const FullName& schema);
  // All names, in their order.
  std::vector<NamedTable> ListNames();
  std::vector<FullName> NamesOf(const Location& table);
  std::optional<FullName> NameOf(const Location& table);
  // Returns false if the name is taken.
  bool AddTable(const NamedTable& table);
  // A table that loses its last name is no longer enrolled either.
  void ForgetTable(const NamedTable& table);
  // An unused folder for a table that has no location of its own.
  Location NewTableFolder(const FullName& name) const;

  // The folder of a stream's table that has no location of its own. It is the same until the
  // name is dropped.
  Location FolderForStream(const FullName& name);

  void AddStream(const StreamEntry& stream);
  void RemoveStream(const Location& checkpoint);
  std::vector<StreamEntry> ListStreams();

  void SetEnrolled(const Location& table, bool enrolled);
  std::vector<Location> ListEnrolled();
  // Sets whether `serve` refreshes the table as a streaming table.
  void SetStreaming(const Location& table, bool streaming);
  bool IsStreaming(const Location& table);
  // Lists the tables that are named, enrolled or streaming.
  std::vector<Location> ListKnown();
  // Also those that were, and have lost their rules without being dropped.
  std::vector<Location> ListTracked();
  // Stops showing a table that is no longer known.
  void Untrack(const Location& table);

  // Returns the text under which the location is stored, so that `s3a://` finds what `s3://`
  // stored.
  std::string Spelling(const Location& table);

 private:
  Sqlite& ForReading() { return database_.ForReading(); }
  Sqlite& ForWriting() { return database_.ForWriting(); }
  std::vector<Location> ListLocations(const std::string& query);

  HomeDatabase database_;
};

}  // namespace lakesweep
