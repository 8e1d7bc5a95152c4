#pragma once

#include <vector>

#include "datafile/data_file.h"

// A hold keeps its rows, not their neighbours. So a file may go once its held rows are in another.
namespace lakesweep {

// Whether a rewrite of this live file would leave out a value of its `held` rows: one of them is
// hidden, or is not all in columns that we can compare. It must then stay while the hold lasts.
bool HasUncarriedValues(const DataFile& file, const PositionSet& held);

// 128 bits of a hash over all of a row's values.
using RowDigest = Unscaled;
// One for each of `rows`. None at all if the file has values that they would not cover.
std::vector<RowDigest> DigestRows(const DataFile& file, const PositionSet& rows);

}  // namespace lakesweep
