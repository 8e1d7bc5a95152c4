#pragma once

#include <map>
#include <string>

#include "catalog/iceberg/catalogs.h"

// The catalogs in the user's `.pyiceberg.yaml` and `PYICEBERG_*` variables.
namespace lakesweep::iceberg {

struct CatalogConfig {
  static CatalogConfig Read();

  // By name in lower case.
  std::map<std::string, Properties> catalogs;
  std::string default_catalog = "default";
};

std::unique_ptr<TableOperations> CatalogOperations(ObjectStore& store, CatalogEntry entry);

// Translates pyiceberg's AWS properties to storage options. Properties that start with `prefix`
// override those that start with `client.`.
Properties AwsOptionsOf(const Properties& settings, std::string_view prefix);

}  // namespace lakesweep::iceberg
