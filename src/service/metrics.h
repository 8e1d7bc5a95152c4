#pragma once

#include <span>
#include <string>

#include "app/table_status.h"

namespace lakesweep::service {

// In Prometheus' text format. The totals come from the home, so they outlast a restart.
std::string RenderMetrics(std::span<const TableStatus> tables, Instant now);

}  // namespace lakesweep::service
