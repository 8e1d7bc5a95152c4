#pragma once

#include <cstdint>

#include "datafile/data_file.h"
#include "datafile/rewrite/cleared_fields.h"

namespace lakesweep {

// Writes `file` without the rows in `omitted`, and without dropped columns, to `output`.
//
// Row groups that lose no row are copied as compressed bytes; only the others are re-encoded.
// The new file holds nothing of an omitted row: not in a page, dictionary, statistic, page index,
// bloom filter or the name of a variant's shredded key. Rows keep their ids where the table tracks
// them.
//
// The `cleared` fields become NULL in their rows, whose old values go in the same way. Those rows
// take the version of the commit that adds the file. The other columns' chunks are still copied.
WrittenFile Splice(const DataFile& file, const PositionSet& omitted, ObjectStore& store,
                   const Location& output, std::span<const ClearedField> cleared = {});

// Writes just `rows`, for a change feed. `change_type` is `delete`, `update_preimage` or the like.
WrittenFile WriteChanges(const DataFile& file, const PositionSet& rows,
                         const std::string& change_type, ObjectStore& store, const Location& output,
                         std::span<const ClearedField> cleared = {});

}  // namespace lakesweep
