#pragma once

#include <map>
#include <span>
#include <string>

#include "lifecycle/rules/rule.h"
#include "lifecycle/step_report.h"

// The steps of a pass that apply a table's rules. Each refuses to take a larger share of the rows
// than the table allows, and stops if passes are disabled meanwhile.
namespace lakesweep {

// All DELETE ROWS rules together, so that a file is rewritten once. The rows that BY KEY takes its
// keys from go in later commits than all others.
void DeleteExpired(Table& table, const Context& context, Instant now, StepReport& report);
// All CLEAR COLUMNS rules together.
void ClearExpired(Table& table, const Context& context, Instant now, StepReport& report);

// Throws if passes are disabled. A RESTORE does that, and a pass under way must not undo it.
void RequirePassesEnabled(const Table& table);

enum class Lateness : uint8_t { kExpired, kOverdue };
// By rule, from the table's statistics and a sample of the files that they leave open. A row that
// several rules delete counts for one.
std::map<std::string, int64_t> EstimateRows(const Table& table, const Context& context,
                                            std::span<const Rule> rules, Lateness lateness);

}  // namespace lakesweep
