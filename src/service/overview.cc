#include "service/overview.h"

#include <algorithm>
#include <map>

namespace lakesweep::service {

std::vector<TableOverview> ReadOverview(Catalog& catalog, const Rights* viewer) {
  std::map<Location, TableState> scheduled;
  for (const TableState& state : Schedule(catalog.home()).ReadScheduled())
    scheduled[state.table] = state;
  std::vector<TableOverview> tables;
  for (const Location& table : catalog.home().ListKnown()) {
    if (viewer != nullptr && !viewer->Sees(catalog.NameOf(table))) continue;
    const bool is_idle = !scheduled.contains(table);
    tables.push_back(
        {catalog.DisplayName(table), is_idle ? TableState{table} : scheduled.at(table), is_idle});
  }
  std::ranges::sort(tables, {}, &TableOverview::name);
  return tables;
}

}  // namespace lakesweep::service
