#pragma once

#include "base/json.h"

namespace lakesweep::iceberg {

// Brings table metadata of a known format version into one form: no member is null, and what
// version 1 or a lenient reader lets a writer leave out is filled in. It then has every member that
// lakesweep reads, with the right type, or this throws.
void NormalizeMetadata(Json& json, int format_version);

}  // namespace lakesweep::iceberg
