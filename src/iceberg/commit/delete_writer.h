#pragma once

#include <span>

#include "datafile/position_set.h"
#include "iceberg/metadata/manifest.h"

namespace lakesweep::iceberg {

struct DeletedRows {
  // As the manifest spells it.
  std::string data_file;
  const PositionSet* rows = nullptr;
};

// Writes one Puffin file of deletion vectors in format version 3, else one position delete file per
// data file. Returns a `data_file` record, without its partition, for each of `deletes`.
std::vector<Fields> WriteDeletes(ObjectStore& store, const Metadata& table,
                                 std::span<const DeletedRows> deletes);

}  // namespace lakesweep::iceberg
