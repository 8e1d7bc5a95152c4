#pragma once

#include <string_view>

#include "base/properties.h"
#include "datafile/schema.h"

namespace lakesweep::iceberg {

// Followed by a column's dotted name.
inline constexpr std::string_view kColumnMetrics = "write.metadata.metrics.column.";

// Properties that are to be set on a table of this schema, as they are stored. Refuses those that
// would have no effect, and the values that would make Java's next read, write or commit fail.
Properties CheckedProperties(const Properties& given, const Schema& schema);

}  // namespace lakesweep::iceberg
