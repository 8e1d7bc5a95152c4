#pragma once

#include <span>

#include "home/history.h"
#include "service/overview.h"
#include "service/page/html.h"

namespace lakesweep::service {

// How far back a table's page looks.
inline constexpr std::chrono::days kShownHistory(90);

// The tables that need attention come first.
Html RenderTables(std::vector<TableOverview> tables, Instant now);
// `operations` are the table's, oldest first.
Html RenderTable(const TableOverview& table, std::span<const Operation> operations, Instant now);

}  // namespace lakesweep::service
