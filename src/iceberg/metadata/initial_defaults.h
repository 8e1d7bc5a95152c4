#pragma once

#include <map>
#include <optional>

#include "base/json.h"
#include "datafile/value.h"

namespace lakesweep::iceberg {

// FileLayout::defaults for a schema, which is given both as it is stored and as it was parsed.
std::map<int, std::optional<Value>> InitialDefaults(const Json& stored, const Schema& schema);

}  // namespace lakesweep::iceberg
