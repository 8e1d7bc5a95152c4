#pragma once

#include "datafile/data_file.h"

namespace lakesweep {

// The rows of `file` that its recipe's position and equality delete files delete.
PositionSet ReadDeleteFiles(ObjectStore& store, const DataFile& file);

}  // namespace lakesweep
