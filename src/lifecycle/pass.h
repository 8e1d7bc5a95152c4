#pragma once

#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/step_report.h"

namespace lakesweep {

enum class PassMode : uint8_t { kExecute, kDryRun };

// Follows the others, with an error, if the table's declared deadline cannot be kept.
inline constexpr std::string_view kDeadlineStep = "DEADLINE";

// Follows the others, with an error, if rules or holds have vanished from the table's properties.
inline constexpr std::string_view kRulesStep = "RULES";
inline constexpr std::string_view kDeleteStep = "DELETE", kClearStep = "CLEAR",
                                  kPurgeStep = "PURGE", kOptimizeStep = "OPTIMIZE",
                                  kVacuumStep = "VACUUM", kLogCleanupStep = "LOG CLEANUP";
// The DELETE of erasure requests.
inline constexpr std::string_view kEraseStep = "ERASE";

// Runs `work` as one step. Its failure is in the report.
StepReport RunStep(Table& table, const Context& context, std::string_view name,
                   const std::function<void(StepReport&)>& work);
// Marks the step as skipped, with the reason, unless the table allows `work`.
bool SkipsUnlessAllowed(const Table& table, Maintenance work, StepReport& report);
// Whether the step succeeded, or its failure casts no doubt on the table, its rules or the clock.
bool LetsPassGoOn(const StepReport& report);

// DELETE, CLEAR if a rule asks for it, PURGE, OPTIMIZE if the table asks for it, VACUUM and log
// cleanup, each as far as it is due. Bad files, failed deletes and a full disk let the later steps
// run. Any other failure ends the pass. A dry run takes its rules and holds from `assumed`, if that
// is given.
std::vector<StepReport> RunPass(Table& table, PassMode mode, const Context& context,
                                std::optional<Properties> assumed = std::nullopt);

}  // namespace lakesweep
