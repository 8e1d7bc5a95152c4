#pragma once

#include <map>
#include <string>

#include "iceberg/metadata/metadata.h"

// Dotted column names as Iceberg's Java library forms them, and the settings keyed by those names.
namespace lakesweep::iceberg {

struct ColumnNames {
  explicit ColumnNames(const Schema& schema);

  // Field ids. A struct in a list or map has two names: `a.element.b` and `a.b`.
  std::multimap<std::string, int> ids;
  std::map<int, std::string> full_names;
};

// Refuses a column name with which Java could not load or scan the table. A bad name that is
// already in `before` is allowed, so that such a table can be repaired a column at a time.
void RequireUsableNames(const Schema& before, const Schema& after, const PartitionSpecs& specs);

// Returns the table properties updated for a schema change: per-column settings are renamed or
// dropped with their columns, and the name mapping gains the new names.
Properties FollowSchemaChange(Properties properties, const Schema& before, const Schema& after);

}  // namespace lakesweep::iceberg
