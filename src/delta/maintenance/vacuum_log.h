#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delta/log/delta_log.h"
#include "table/table.h"

// What a vacuum reads from the log, and the marker that it leaves. See Table for the contracts.
namespace lakesweep::delta {

HiddenNames HiddenNamesOf(const TableConfig& config);
std::optional<FileLedger> ReadLedger(const DeltaLog& log, Instant cutoff, LedgerScope scope);
std::vector<std::string> ReadFilesNamedAfter(const DeltaLog& log, int64_t version);
void MarkVacuumed(const DeltaLog& log, int64_t version);

}  // namespace lakesweep::delta
