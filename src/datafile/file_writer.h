#pragma once

#include <arrow/type_fwd.h>

#include "datafile/recipe.h"
#include "storage/object_store.h"

namespace lakesweep {

inline constexpr int64_t kRowGroupRows = 128 << 10;

// Writes new rows to a data file. `rows` has some or all of the layout's columns, by name and
// with their Arrow types.
WrittenFile WriteDataFile(const arrow::Table& rows, const FileLayout& layout, ObjectStore& store,
                          const Location& output);

}  // namespace lakesweep
