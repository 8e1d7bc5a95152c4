#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "delta/log/table_config.h"
#include "table/alteration.h"

// The property `delta.dataSkippingStatsColumns`. Spark fails every write while it is invalid.
namespace lakesweep::delta {

void RequireValidStatsColumns(const TableConfig& config);
// Updates the property for a column that is renamed or, without `new_name`, dropped.
void FollowInStatsColumns(const ColumnPath& column, const std::optional<std::string>& new_name,
                          Properties& properties);

}  // namespace lakesweep::delta
