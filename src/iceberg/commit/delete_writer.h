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

// One Puffin file of vectors in version 3, else a position delete file for each. Returns a
// `data_file` without its partition for each.
std::vector<Fields> WriteDeletes(ObjectStore& store, const Metadata& table,
                                 std::span<const DeletedRows> deletes);

}  // namespace lakesweep::iceberg
