#include "catalog/catalog.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "catalog/iceberg/config.h"
#include "catalog/table_folders.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/rules/rule_properties.h"
#include "table/own_properties.h"

namespace lakesweep {

namespace {

// As in `iceberg://prod/db/events`. The home stores these.
constexpr std::string_view kCatalogScheme = "iceberg://";

bool IsInCatalog(const Location& location) { return location.store().starts_with(kCatalogScheme); }

bool Fits(const TableFormat& format, const TablePlace& place) {
  return format.fits_iceberg_catalogs || !place.is_in_catalog;
}

FullName NameInCatalog(const Location& address) {
  const std::string text = address.ToString().substr(kCatalogScheme.size());
  const auto parts = Split(text, '/');
  return {parts.begin(), parts.end()};
}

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

const iceberg::CatalogConfig& Catalog::external() const {
  if (!external_)
    external_ = std::make_shared<iceberg::CatalogConfig>(iceberg::CatalogConfig::Read());
  return *external_;
}

std::optional<Location> Catalog::FindExternal(const std::vector<std::string>& name) {
  if (name.size() < 2) return std::nullopt;
  const bool has_catalog = name.size() > 2;
  if (home_.HasNamespace(has_catalog ? FullName{Lower(name[0])}
                                     : FullName{current_[0], Lower(name[0])}))
    return std::nullopt;
  std::string catalog = has_catalog ? Lower(name[0]) : external().default_catalog;
  // pyiceberg turns `_` in an environment variable's name into `-`, so try that spelling too.
  if (!external().catalogs.contains(catalog)) std::ranges::replace(catalog, '_', '-');
  if (!external().catalogs.contains(catalog)) return std::nullopt;
  std::ranges::for_each(name, RequireName);
  return Location::Parse(Format("{}{}", kCatalogScheme, catalog))
      .Child(Join({name.begin() + (has_catalog ? 1 : 0), name.end()}, "/"));
}

std::unique_ptr<iceberg::TableOperations> Catalog::IcebergOperations(
    const Location& location) const {
  if (!IsInCatalog(location)) return iceberg::PathOperations(store_, location);
  const std::string catalog = location.store().substr(kCatalogScheme.size());
  const auto parts = Split(location.key(), '/');
  if (!external().catalogs.contains(catalog) || parts.size() < 2) {
    throw NotFound("CATALOG_NOT_FOUND",
                   "Neither .pyiceberg.yaml nor the PYICEBERG_ variables have the catalog of {}.",
                   location);
  }
  return iceberg::CatalogOperations(store_, {catalog,
                                             external().catalogs.at(catalog),
                                             {parts.begin(), parts.end() - 1},
                                             std::string(parts.back())});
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
    if (auto table = Fits(format, place) ? format.open(place) : nullptr) return table;
  }
  return nullptr;
}

std::unique_ptr<Table> Catalog::Open(const Location& location) const {
  if (auto table = OpenIfExists(location)) return table;
  if (IsInCatalog(location))
    throw NotFound("TABLE_OR_VIEW_NOT_FOUND",
                   "The catalog has no such table. Its names are case-sensitive.");
  throw NotFound(
      "DELTA_MISSING_DELTA_TABLE",
      "{} {}. Give the folder that holds _delta_log, or Iceberg's metadata.", location,
      store_.Stat(location) ? "is not a Delta table or an Iceberg table" : "does not exist");
}

std::unique_ptr<Table> Catalog::Create(const Location& location,
                                       const TableDefinition& definition) const {
  const TablePlace place = PlaceOf(location);
  for (const TableFormat& format : AllFormats()) {
    if (Fits(format, place) && (definition.format.empty() || definition.format == format.name))
      return format.create(place, definition);
  }
  throw BadUsage("WRONG_TABLE_FORMAT", "An Iceberg catalog holds only Iceberg tables.");
}

TablePlace Catalog::PlaceOf(const Location& location) const {
  return {store_, clock_, location, IsInCatalog(location),
          [this, location] { return IcebergOperations(location); }};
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
  return own == PassSwitch::kInherit ? home_.InheritedSwitch(table.address) : own;
}

FullName Catalog::NameOf(const Location& table) {
  return home_.NameOf(table).value_or(IsInCatalog(table) ? NameInCatalog(table) : FullName());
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
  SourceTables found = in_catalog ? SourceTables{.tables = *std::move(in_catalog)}
                                  : SourceTables{folder, FindTableFolders(store_, folder)};
  if (!found.tables.empty()) return found;
  throw NotFound("TABLE_OR_VIEW_NOT_FOUND",
                 "{} is not a folder or an Iceberg catalog with tables in it.",
                 WithoutSecrets(source));
}

std::optional<std::vector<Location>> Catalog::ListExternal(const std::vector<std::string>& name) {
  const auto address = name.empty() ? std::nullopt : FindExternal({name[0], "_", "_"});
  if (!address) return std::nullopt;
  std::ranges::for_each(name, RequireName);
  const Location root = address->Parent().Parent();
  const std::string catalog = NameInCatalog(*address).front();
  const Properties& settings = external().catalogs.at(catalog);
  const std::vector<std::string> name_space(name.begin() + 1, name.end());
  const auto operations = iceberg::CatalogOperations(store_, {catalog, settings, name_space, "_"});
  std::vector<Location> tables;
  for (const auto& table : operations->ListTables()) tables.push_back(root.Child(Join(table, "/")));
  if (Lower(FindProperty(settings, "type").value_or("")) == "hadoop") {
    const Location warehouse = Location::Parse(FindProperty(settings, "warehouse").value_or(""));
    for (const Location& folder :
         FindTableFolders(store_, warehouse.Child(Join(name_space, "/")))) {
      if (const auto path = folder.RelativeTo(warehouse)) tables.push_back(root.Child(*path));
    }
  }
  std::ranges::sort(tables);
  return tables;
}

}  // namespace lakesweep
