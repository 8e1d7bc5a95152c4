#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "storage/service.h"
#include "table/table.h"

namespace lakesweep {

// As Unity Catalog names them, in the order of Maintenance.
inline constexpr std::array<std::string_view, 3> kMaintenanceNames = {
    "DATA_REORGANIZATION", "DATA_CLEANUP", "METADATA_CLEANUP"};

inline std::string DescribeDenial(const Table& table, Maintenance work) {
  const Location& root = table.info().root;
  if (!root.store().empty() && ServiceOf(root, StorageOptions()) == Service::kS3Tables)
    return "S3 Tables lets only its own maintenance delete files";
  return Format("the catalog does not grant {}", kMaintenanceNames.at(std::to_underlying(work)));
}

inline void RequireAllowed(const Table& table, Maintenance work) {
  if (table.Allows(work)) return;
  throw Refused(
      "MAINTENANCE_NOT_GRANTED",
      "The table is managed, and {}. Leave this to the catalog, or ask its owner to see to it.",
      DescribeDenial(table, work));
}

}  // namespace lakesweep
