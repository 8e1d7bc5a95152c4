#pragma once

#include <cstdint>

#include "datafile/data_file.h"

namespace lakesweep {

// Writes `file` without the rows in `omitted`, and without dropped columns, to `output`.
//
// Row groups that lose no row are copied as compressed bytes; only the others are re-encoded.
// The new file holds nothing of an omitted row: not in a page, dictionary, statistic, page index,
// bloom filter or the name of a variant's shredded key. Rows keep their ids where the table tracks
// them.
WrittenFile Splice(const DataFile& file, const PositionSet& omitted, ObjectStore& store,
                   const Location& output);

// Writes just the rows in `deleted`, marked as deletions, for a change feed.
WrittenFile WriteDeletions(const DataFile& file, const PositionSet& deleted, ObjectStore& store,
                           const Location& output);

}  // namespace lakesweep
