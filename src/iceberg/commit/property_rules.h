#pragma once

#include <string_view>

#include "base/properties.h"
#include "datafile/schema.h"

namespace lakesweep::iceberg {

// Followed by a column's dotted name.
inline constexpr std::string_view kColumnMetrics = "write.metadata.metrics.column.";

// Validates table properties that are about to be set, and returns them in their stored form.
// Refuses properties that would have no effect, and values that would make Java's next read, write
// or commit fail.
Properties CheckedProperties(const Properties& given, const Schema& schema);

}  // namespace lakesweep::iceberg
