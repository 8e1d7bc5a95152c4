#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "home/principals.h"
#include "home/schedule.h"

namespace lakesweep::service {

struct TableOverview {
  std::string name;
  TableState state;
  // Named in the home, but with nothing for `serve` to do.
  bool is_idle = false;
};

// Lists the home's tables that `viewer` may see, by name. A null viewer sees all. Reads only the
// home, not the tables.
std::vector<TableOverview> ReadOverview(Catalog& catalog, const Rights* viewer);

}  // namespace lakesweep::service
