#include "catalog/catalog.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "delta/delta_table.h"
#include "table/own_properties.h"

namespace lakesweep {

std::string TableRef::ToString() const {
  return name.empty() ? WithoutSecrets(path) : Join(name, ".");
}

FullName Catalog::Complete(const std::vector<std::string>& name, size_t parts) {
  constexpr size_t kMaxPartBytes = 200;
  if (name.size() > parts) {
    throw BadUsage("INVALID_NAME", "The name {} has more than {}.", Join(name, "."),
                   Count(static_cast<int64_t>(parts), "part"));
  }
  FullName full(current_.begin(), current_.begin() + static_cast<ptrdiff_t>(parts - name.size()));
  for (const std::string& part : name) {
    const auto is_special = [](unsigned char c) { return c < ' ' || c == '/' || c == '.'; };
    if (part.empty() || part.size() > kMaxPartBytes || std::ranges::any_of(part, is_special)) {
      throw BadUsage("INVALID_NAME",
                     "'{}' is not a name: it needs 1 to {} bytes, without '.' or '/'. Write a path "
                     "as delta.`path`.",
                     part, kMaxPartBytes);
    }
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

Location Catalog::Locate(const TableRef& table) {
  if (table.name.empty()) return store_.Canonical(Location::Parse(table.path));
  const FullName name = Complete(table.name, 3);
  if (auto location = home_.FindTable(name)) return *std::move(location);
  throw NotFound(
      "TABLE_OR_VIEW_NOT_FOUND",
      "There is no table {}. Register it with CREATE TABLE … LOCATION, or give its path.",
      Join(name, "."));
}

std::unique_ptr<Table> Catalog::OpenIfExists(const Location& location) const {
  return delta::OpenTable(store_, clock_, location);
}

std::unique_ptr<Table> Catalog::Open(const Location& location) const {
  if (auto table = OpenIfExists(location)) return table;
  throw NotFound("DELTA_MISSING_DELTA_TABLE", "{} {}. Give the folder that holds _delta_log.",
                 location, store_.Stat(location) ? "is not a Delta table" : "does not exist");
}

void Catalog::RequireUnused(const Location& location) const {
  // A creation that was interrupted leaves only hidden entries.
  const auto is_visible = [](const ObjectInfo& entry) { return !HiddenNames().Hides(entry.key); };
  if (std::ranges::none_of(store_.ListFolder(location), is_visible)) return;
  throw Refused("DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
                "{} holds other files, which the new table's VACUUM would delete. Choose an empty "
                "folder.",
                location);
}

std::unique_ptr<Table> Catalog::Create(const Location& location,
                                       const TableDefinition& definition) const {
  RequireUnused(location);
  return delta::CreateTable(store_, clock_, location, definition);
}

void Catalog::UpdateEnrolment(const Table& table) {
  const TableInfo& info = table.info();
  home_.SetEnrolled(info.root, FindProperty(info.properties, property::kExpireInDays).has_value());
}

std::string Catalog::DisplayName(const Location& table) {
  const auto name = home_.NameOf(table);
  return name ? Join(*name, ".") : table.ToString();
}

}  // namespace lakesweep
