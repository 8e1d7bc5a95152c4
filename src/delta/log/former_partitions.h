#pragma once

#include <span>
#include <vector>

#include "delta/log/delta_log.h"

namespace lakesweep::delta {

// As Table::ReadPartitionsOf.
std::vector<Constants> ReadFormerPartitions(const DeltaLog& log, std::span<const Location> files);

}  // namespace lakesweep::delta
