#pragma once

#include <memory>
#include <string>
#include <vector>

#include "iceberg/commit/table_operations.h"

// The TableOperations of each kind of Iceberg catalog.
namespace lakesweep::iceberg {

// For a table opened by path. In a Hadoop table, the `metadata/vN.metadata.json` with the highest N
// is current. Any other folder with metadata files, or a single such file, is read-only.
std::unique_ptr<TableOperations> PathOperations(ObjectStore& store, const Location& path);

// A catalog's settings, by pyiceberg's names, and a table in it.
struct CatalogEntry {
  std::string catalog;
  Properties settings;
  std::vector<std::string> name_space;
  std::string table;
};
std::unique_ptr<TableOperations> SqlCatalogOperations(ObjectStore& store, CatalogEntry entry);
std::unique_ptr<TableOperations> RestCatalogOperations(ObjectStore& store, CatalogEntry entry);

// Lets the store reach `folder` with the `s3.` and `adls.` properties among `settings`, if any.
void GrantAccess(ObjectStore& store, const std::string& folder, const Properties& settings);

}  // namespace lakesweep::iceberg
