#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/formats.h"
#include "home/home.h"
#include "table/table.h"

namespace lakesweep {

namespace external {
class ExternalCatalog;
struct CatalogConfig;
}  // namespace external

// A table as a statement refers to it.
struct TableRef {
  // `[[catalog.]schema.]name`, or empty for a path.
  std::vector<std::string> name;
  std::string path;
  // The format written before a path, such as `iceberg` in iceberg.`path`. Empty if none was.
  std::string format;

  std::string ToString() const;
};

// Finds and opens tables by name or path.
class Catalog {
 public:
  Catalog(ObjectStore& store, const Clock& clock, std::filesystem::path home)
      : store_(store), clock_(clock), home_folder_(home), home_(std::move(home)) {}

  Home& home() { return home_; }

  // As `iceberg://prod/db/events` is, which `catalog://` spells too. The home stores these.
  static bool IsInCatalog(const Location& location);

  // Completes a name to `parts` parts from the current catalog and schema, which must exist.
  FullName Complete(const std::vector<std::string>& name, size_t parts);
  void RequireNamespace(const FullName& name);
  void Use(const FullName& name_space);
  // Restores a value that current_schema returned earlier.
  void Return(FullName& schema) noexcept { current_.swap(schema); }
  const FullName& current_schema() const { return current_; }

  // Returns the address of `name` in one of the user's catalogs, whether or not the table exists.
  // The home's tables take precedence, and over pyiceberg's catalogs also its catalogs and schemas.
  std::optional<Location> FindExternal(const std::vector<std::string>& name);
  // A table's root, or its address in a catalog.
  Location Locate(const TableRef& table);
  std::unique_ptr<Table> Open(const TableRef& table);
  // Null if there is no table there.
  std::unique_ptr<Table> OpenIfExists(const Location& location) const;
  std::unique_ptr<Table> Open(const Location& location) const;

  std::unique_ptr<Table> Create(const Location& location, const TableDefinition& definition) const;
  // The root of the table at `location`. If there is none yet, that of the Delta table which Create
  // will make there.
  Location FindRoot(const Location& location, const TableDefinition& definition = {}) const;
  // nullopt unless `address` is in a catalog, and its table can be opened.
  std::optional<Location> FindRootInCatalog(const Location& address) const;
  // The table that is already at the definition's location, if the catalog of `address` can take it
  // in. Register then does that.
  std::unique_ptr<Table> OpenUnregistered(const Location& address,
                                          const TableDefinition& definition) const;
  void Register(const Location& address) const;
  // Where `/Volumes/catalog/schema/volume/…` is stored, if that is a Unity catalog. Else `path`.
  Location ResolveVolume(const Location& path) const;

  // Records in the home whether the table has rules, vanished ones too (is "enrolled"), and whether
  // it is a streaming table to refresh.
  void UpdateEnrolment(const Table& table);
  // Returns the table's own PassSwitch, else the one inherited from its schema and catalog.
  PassSwitch PassSwitchOf(const TableInfo& table);

  // Returns the table's name if it has one, else its path.
  std::string DisplayName(const Location& table);
  // Returns the table's name, or an empty one. A name in a catalog keeps its case, and may
  // have more than three parts.
  FullName NameOf(const Location& table);
  // All of them, or one empty name. A grant on any counts.
  std::vector<FullName> NamesOf(const Location& table);
  // `in_home` are those that the home has for it.
  static std::vector<FullName> NamesOf(const Location& table, std::vector<FullName> in_home);
  // As Complete, but also for names in the user's catalogs.
  FullName Qualify(const std::vector<std::string>& name, size_t parts);

  struct SourceTables {
    // Nothing for a catalog.
    std::optional<Location> folder;
    std::vector<Location> tables;
    // A catalog's views and tables of other formats: the name and format of each.
    std::vector<std::pair<std::string, std::string>> others;
  };
  // Lists the tables at any depth of a folder, a catalog or one of its namespaces. Throws
  // if there is none. A relative folder lies in `base`, or else in the working folder.
  SourceTables ListSource(const std::string& source, const std::optional<Location>& base = {});

 private:
  // Returns nullopt if `name` is neither a catalog nor a namespace of one.
  std::optional<SourceTables> ListExternal(const std::vector<std::string>& name);
  TablePlace PlaceOf(const Location& location) const;
  TablePlace PlaceForNew(const Location& location, const TableDefinition& definition) const;
  const external::CatalogConfig& config() const;
  external::ExternalCatalog& External(const std::string& name) const;

  ObjectStore& store_;
  const Clock& clock_;
  std::filesystem::path home_folder_;
  Home home_;
  mutable std::shared_ptr<const external::CatalogConfig> config_;
  mutable std::map<std::string, std::shared_ptr<external::ExternalCatalog>> externals_;
  // Where catalogs have made room for tables that are yet to be created, by address.
  mutable std::map<Location, TableAccess> reserved_;
  FullName current_ = {"main", "default"};
};

}  // namespace lakesweep
