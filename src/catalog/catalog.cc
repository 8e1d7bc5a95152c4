#include "catalog/catalog.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "catalog/external/config.h"
#include "catalog/table_folders.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/rules/rule_properties.h"
#include "table/own_properties.h"

namespace lakesweep {

namespace {

FullName NameInCatalog(const Location& address) {
  return Split(address.store() + address.key(), '/') | std::views::drop(1) |
         std::ranges::to<FullName>();
}

external::Name WithoutCatalog(const FullName& name) { return {name.begin() + 1, name.end()}; }

void RequireName(const std::string& part) {
  constexpr size_t kMaxPartBytes = 200;
  const auto is_special = [](unsigned char c) { return c < ' ' || c == '/' || c == '.'; };
  if (!part.empty() && part.size() <= kMaxPartBytes && std::ranges::none_of(part, is_special))
    return;
  throw BadUsage("INVALID_NAME",
                 "'{}' is not a name: it needs 1 to {} bytes, without '.' or '/'. Write a path as "
                 "delta.`path`.",
                 part, kMaxPartBytes);
}

}  // namespace

bool Catalog::IsInCatalog(const Location& location) {
  return location.store().starts_with("iceberg://");
}

std::string TableRef::ToString() const {
  return name.empty() ? WithoutSecrets(path) : Join(name, ".");
}

FullName Catalog::Complete(const std::vector<std::string>& name, size_t parts) {
  if (name.size() > parts) {
    throw BadUsage("INVALID_NAME", "The name {} has more than {}.", Join(name, "."),
                   Count(static_cast<int64_t>(parts), "part"));
  }
  FullName full(current_.begin(), current_.begin() + static_cast<ptrdiff_t>(parts - name.size()));
  for (const std::string& part : name) {
    RequireName(part);
    full.push_back(Lower(part));
  }
  if (parts > 1) RequireNamespace({full.begin(), full.end() - 1});
  return full;
}

void Catalog::RequireNamespace(const FullName& name) {
  if (home_.HasNamespace(name)) return;
  if (name.size() > 1) RequireNamespace({name[0]});
  if (name.size() == 1 && config().FindName(name[0])) {
    throw NotFound("CATALOG_NOT_FOUND",
                   "{0} is not a catalog of lakesweep's own. Name its tables in full, and list "
                   "them with `lakesweep discover {0}`.",
                   name[0]);
  }
  const bool is_schema = name.size() > 1;
  throw NotFound(is_schema ? "SCHEMA_NOT_FOUND" : "CATALOG_NOT_FOUND",
                 "There is no {} {}. Check the name and --home, or use CREATE {}.",
                 is_schema ? "schema" : "catalog", Join(name, "."),
                 is_schema ? "SCHEMA" : "CATALOG");
}

void Catalog::Use(const FullName& name_space) {
  RequireNamespace(name_space);
  current_ = name_space;
  current_.resize(2, "default");
}

const external::CatalogConfig& Catalog::config() const {
  if (!config_)
    config_ =
        std::make_shared<external::CatalogConfig>(external::CatalogConfig::Read(home_folder_));
  return *config_;
}

external::ExternalCatalog& Catalog::External(const std::string& name) const {
  if (!config().catalogs.contains(name)) {
    throw NotFound("CATALOG_NOT_FOUND",
                   "There is no catalog {} in catalogs.yaml, .pyiceberg.yaml or their variables.",
                   name);
  }
  auto& catalog = externals_[name];
  if (!catalog) catalog = config().Open(store_, name);
  return *catalog;
}

std::optional<Location> Catalog::FindExternal(const std::vector<std::string>& name) {
  if (name.size() < 2) return std::nullopt;
  const bool has_catalog = name.size() > 2;
  const FullName in_home =
      has_catalog ? FullName{Lower(name[0])} : FullName{current_[0], Lower(name[0])};
  const bool is_in_home = home_.HasNamespace(in_home);
  if (is_in_home &&
      (!has_catalog ||
       (name.size() == 3 && home_.FindTable({in_home[0], Lower(name[1]), Lower(name[2])}))))
    return std::nullopt;
  const auto catalog = config().FindName(has_catalog ? name[0] : config().default_catalog);
  // Every home has a catalog `main`, and so do most Databricks workspaces.
  if (!catalog || (is_in_home && !config().own.contains(*catalog))) return std::nullopt;
  std::ranges::for_each(name, RequireName);
  const std::string type = config().TypeOf(*catalog);
  const std::string path = Join({name.begin() + (has_catalog ? 1 : 0), name.end()}, "/");
  return Location::Parse(
             Format("{}://{}", IsAmong(type, "unity glue hive") ? "catalog" : "iceberg", *catalog))
      .Child(IsAmong(type, "glue hive") ? Lower(path) : path);
}

std::unique_ptr<Table> Catalog::Open(const TableRef& table) {
  auto opened = Open(Locate(table));
  if (table.format.empty() || table.format == opened->info().format) return opened;
  throw Failed("WRONG_TABLE_FORMAT",
               "It is a table of the format {0}. Write {0}.`path`, or 'path'.",
               opened->info().format);
}

Location Catalog::Locate(const TableRef& table) {
  if (auto address = FindExternal(table.name)) return *std::move(address);
  if (table.name.empty()) return store_.Canonical(Location::Parse(table.path));
  const FullName name = Complete(table.name, 3);
  if (auto location = home_.FindTable(name)) return *std::move(location);
  throw NotFound(
      "TABLE_OR_VIEW_NOT_FOUND",
      "There is no table {}. Register it with CREATE TABLE … LOCATION, or give its path.",
      Join(name, "."));
}

std::unique_ptr<Table> Catalog::OpenIfExists(const Location& location) const {
  const TablePlace place = PlaceOf(location);
  for (const TableFormat& format : AllFormats()) {
    if (auto table = format.fits(place.access) ? format.open(place) : nullptr) return table;
  }
  if (IsInCatalog(location) && place.access.delta) {
    throw Failed("DELTA_MISSING_DELTA_TABLE",
                 "The catalog has the table at {}, where there is no _delta_log.",
                 place.access.delta->root);
  }
  return nullptr;
}

std::unique_ptr<Table> Catalog::Open(const Location& location) const {
  if (auto table = OpenIfExists(location)) return table;
  if (IsInCatalog(location))
    throw NotFound("TABLE_OR_VIEW_NOT_FOUND",
                   "The catalog has no table {}. Its names may be case-sensitive.",
                   Join(NameInCatalog(location), "."));
  throw NotFound(
      "DELTA_MISSING_DELTA_TABLE",
      "{} {}. Give the folder that holds _delta_log, or Iceberg's metadata.", location,
      store_.Stat(location) ? "is not a Delta table or an Iceberg table" : "does not exist");
}

std::unique_ptr<Table> Catalog::Create(const Location& location,
                                       const TableDefinition& definition) const {
  const TablePlace place = PlaceForNew(location, definition);
  reserved_.erase(location);
  for (const TableFormat& format : AllFormats()) {
    if (format.fits(place.access) &&
        (definition.format.empty() || definition.format == format.name))
      return format.create(place, definition);
  }
  throw BadUsage("WRONG_TABLE_FORMAT", "In this catalog lakesweep creates only Iceberg tables.");
}

Location Catalog::FindRoot(const Location& location, const TableDefinition& definition) const {
  if (!IsInCatalog(location)) return location;
  if (const auto table = OpenIfExists(location)) return table->info().root;
  const auto delta = PlaceForNew(location, definition).access.delta;
  if (!delta)
    throw Refused("ICEBERG_UNSUPPORTED_FEATURE", "lakesweep cannot stream into an Iceberg table.");
  return store_.Canonical(delta->root);
}

std::optional<Location> Catalog::FindRootInCatalog(const Location& address) const try {
  if (!IsInCatalog(address)) return std::nullopt;
  const auto delta = PlaceOf(address).access.delta;
  return delta ? store_.Canonical(delta->root) : Open(address)->info().root;
} catch (const Error& error) {
  // Its other name might then get a pass that its entries forbid.
  if (error.kind() == ErrorKind::kRetryable) throw;
  return std::nullopt;
}

std::unique_ptr<Table> Catalog::OpenUnregistered(const Location& address,
                                                 const TableDefinition& definition) const {
  const auto delta = PlaceForNew(address, definition).access.delta;
  return delta ? delta::OpenTable(store_, clock_, *delta) : nullptr;
}

void Catalog::Register(const Location& address) const {
  delta::Announce(store_, clock_, reserved_.extract(address).mapped().delta.value());
}

Location Catalog::ResolveVolume(const Location& path) const {
  const auto below = path.store().empty() || path.store() == "dbfs://"
                         ? Split(path.key(), '/')
                         : std::vector<std::string_view>();
  const auto catalog =
      below.size() > 1 && below[0] == "Volumes" ? config().FindName(below[1]) : std::nullopt;
  if (!catalog || config().TypeOf(*catalog) != "unity") return path;
  if (below.size() < 4)
    throw BadUsage("INVALID_LOCATION", "{} must start with /Volumes/catalog/schema/volume.", path);
  Location folder =
      External(*catalog).FindVolume({std::string(below[2]), std::string(below[3])}).value();
  for (const std::string_view part : below | std::views::drop(4)) folder = folder.Child(part);
  return folder;
}

TablePlace Catalog::PlaceOf(const Location& location) const {
  if (!IsInCatalog(location))
    return {store_,
            clock_,
            location,
            {delta::Place{location}, external::PathOperations(store_, location)}};
  const FullName name = NameInCatalog(location);
  if (name.size() < 3) throw BadUsage("INVALID_NAME", "{} names no table.", location);
  TableAccess access = External(name[0]).Find(WithoutCatalog(name));
  if (access.delta) access.delta->address = location;
  return {store_, clock_, location, std::move(access)};
}

TablePlace Catalog::PlaceForNew(const Location& location, const TableDefinition& definition) const {
  if (!IsInCatalog(location)) return PlaceOf(location);
  const auto reserved = reserved_.find(location);
  if (reserved == reserved_.end() ||
      (definition.location ? reserved->second.delta.value().root != definition.location
                           : !reserved->second.delta.value().catalog)) {
    const FullName name = NameInCatalog(location);
    TableAccess access = External(name.at(0)).Reserve(WithoutCatalog(name), definition);
    if (!access.delta) return {store_, clock_, location, std::move(access)};
    access.delta->address = location;
    reserved_.insert_or_assign(location, std::move(access));
  }
  return {store_, clock_, location, reserved_.at(location)};
}

void Catalog::UpdateEnrolment(const Table& table) {
  const TableInfo& info = table.info();
  home_.SetEnrolled(info.address,
                    HasRules(info.properties) || !ReadVanished(table, store_).rules.empty());
  home_.SetStreaming(info.address,
                     FindProperty(info.properties, property::kStreamingDefinition).has_value());
}

std::string Catalog::DisplayName(const Location& table) {
  const FullName name = NameOf(table);
  return name.empty() ? table.ToString() : Join(name, ".");
}

PassSwitch Catalog::PassSwitchOf(const TableInfo& table) {
  const PassSwitch own = OwnPassSwitch(table.properties);
  if (own != PassSwitch::kInherit) return own;
  // A catalog's table may also have a name in the home, by its folder.
  const bool is_disabled =
      table.root != table.address && home_.InheritedSwitch(table.root) == PassSwitch::kDisable;
  return is_disabled ? PassSwitch::kDisable : home_.InheritedSwitch(table.address);
}

FullName Catalog::NameOf(const Location& table) { return NamesOf(table).front(); }

std::vector<FullName> Catalog::NamesOf(const Location& table) {
  return NamesOf(table, home_.NamesOf(table));
}

std::vector<FullName> Catalog::NamesOf(const Location& table, std::vector<FullName> in_home) {
  if (IsInCatalog(table)) in_home.push_back(NameInCatalog(table));
  if (in_home.empty()) in_home.emplace_back();
  return in_home;
}

FullName Catalog::Qualify(const std::vector<std::string>& name, size_t parts) {
  if (parts == 0) return {};
  std::vector<std::string> of_table = name;
  of_table.resize(name.size() + 3 - parts, "_");
  const auto address = FindExternal(of_table);
  if (!address) return Complete(name, parts);
  FullName full = NameInCatalog(*address);
  full.resize(full.size() - (3 - parts));
  return full;
}

Catalog::SourceTables Catalog::ListSource(const std::string& source,
                                          const std::optional<Location>& base) {
  const bool is_relative = base && !source.starts_with('/') && !source.contains(":/");
  const Location folder = Locate({.path = is_relative ? Format("{}/{}", *base, source) : source});
  const bool may_be_catalog = !source.contains('/') && !store_.Stat(folder);
  auto in_catalog =
      may_be_catalog
          ? ListExternal(Split(source, '.') | std::ranges::to<std::vector<std::string>>())
          : std::nullopt;
  SourceTables found =
      in_catalog ? *std::move(in_catalog) : SourceTables{folder, FindTableFolders(store_, folder)};
  if (!found.tables.empty() || !found.others.empty()) return found;
  throw NotFound("TABLE_OR_VIEW_NOT_FOUND", "{} is not a folder or a catalog with tables in it.",
                 WithoutSecrets(source));
}

std::optional<Catalog::SourceTables> Catalog::ListExternal(const std::vector<std::string>& name) {
  const auto address = name.empty() ? std::nullopt : FindExternal({name[0], "_", "_"});
  if (!address) return std::nullopt;
  std::ranges::for_each(name, RequireName);
  const Location root = address->Parent().Parent();
  const std::string catalog = NameInCatalog(root).front();
  SourceTables found;
  for (const auto& [parts, format] : External(catalog).List(WithoutCatalog(name))) {
    if (FindFormat(format) != nullptr) {
      found.tables.push_back(root.Child(Join(parts, "/")));
    } else {
      found.others.emplace_back(Format("{}.{}", catalog, Join(parts, ".")), format);
    }
  }
  std::ranges::sort(found.tables);
  std::ranges::sort(found.others);
  return found;
}

}  // namespace lakesweep
