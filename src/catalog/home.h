#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/sqlite.h"
#include "lifecycle/policy.h"
#include "storage/location.h"

namespace lakesweep {

// A catalog, a schema in it, or a table in that: one, two or three parts, in lower case.
using FullName = std::vector<std::string>;

struct NamedTable {
  FullName name;
  Location location;
};

struct StreamEntry {
  Location checkpoint;
  Location source;
  // Which of the source's files it reads, in the terms of `ingest`.
  std::string filter;
};

// Names, enrolment, switches and streams. Nothing that safety depends on lives here. The database
// is created by the first change, so reading needs no home at all. Safe for several processes.
class Home {
 public:
  explicit Home(std::filesystem::path folder) : folder_(std::move(folder)) {}

  bool HasNamespace(const FullName& name);
  // Returns false if it exists already. A catalog comes with the schema `default`.
  bool CreateNamespace(const FullName& name);
  void SetSwitch(const FullName& name_space, PassSwitch value);
  // What the schemas and catalogs that name this table decide. Disabled by one is disabled.
  PassSwitch InheritedSwitch(const Location& table);

  std::optional<Location> FindTable(const FullName& name);
  std::vector<NamedTable> ListTables(const FullName& schema);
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

 private:
  // The text that stands for a location here, so that `s3a://` finds what `s3://` stored.
  std::string Spelling(const Location& table);
  Sqlite& ForReading();
  Sqlite& ForWriting();

  std::filesystem::path folder_;
  std::optional<Sqlite> stored_;
  std::optional<Sqlite> blank_;
};

}  // namespace lakesweep
