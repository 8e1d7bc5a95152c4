#pragma once

#include <map>
#include <string>

#include "iceberg/metadata/metadata.h"

// Columns by the dotted names that Java gives them, and what goes by those names.
namespace lakesweep::iceberg {

struct ColumnNames {
  explicit ColumnNames(const Schema& schema);

  // Field ids. A struct in a list or map has two names: `a.element.b` and `a.b`.
  std::multimap<std::string, int> ids;
  std::map<int, std::string> full_names;
};

// Refuses a name with which Java could not load or scan the table. One that `before` has already is
// let through, so that such a table can be mended a column at a time.
void RequireUsableNames(const Schema& before, const Schema& after, const PartitionSpecs& specs);

// The properties once the schema has changed: the settings of single columns follow a rename and go
// with a drop, and the name mapping learns the new names.
Properties FollowSchemaChange(Properties properties, const Schema& before, const Schema& after);

}  // namespace lakesweep::iceberg
