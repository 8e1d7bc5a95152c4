#pragma once

#include "datafile/data_file.h"

namespace lakesweep {

// Returns the rows of `file` that the position and equality delete files in its FileScanTask
// delete.
PositionSet ReadDeleteFiles(ObjectStore& store, const DataFile& file);

}  // namespace lakesweep
