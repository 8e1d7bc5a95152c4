#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "delta/delta_log.h"
#include "table/table.h"

// What a vacuum reads from the log and writes to it. See Table for the contracts.
namespace lakesweep::delta {

HiddenNames HiddenNamesOf(const TableConfig& config);
std::optional<FileLedger> ReadLedger(const DeltaLog& log, Instant cutoff, LedgerScope scope);
std::vector<std::string> ReadFilesNamedAfter(const DeltaLog& log, int64_t version);
void CommitAudit(DeltaLog& log, const std::variant<VacuumStart, VacuumEnd>& event,
                 AuditPlace place);
void MarkVacuumed(const DeltaLog& log, int64_t version);

// For bringing an old version's files back into use: throws while a vacuum that may be deleting
// them has recorded its start but not its end.
void RequireNoVacuumOf(ObjectStore& store, const Location& root, int64_t version, Instant now);

}  // namespace lakesweep::delta
