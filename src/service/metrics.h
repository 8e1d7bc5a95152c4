#pragma once

#include <span>
#include <string>

#include "service/overview.h"

namespace lakesweep::service {

// In Prometheus' text format. The totals come from the home, so they outlast a restart.
std::string RenderMetrics(std::span<const TableOverview> tables, Instant now);

}  // namespace lakesweep::service
