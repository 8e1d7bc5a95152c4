#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/rules/policy.h"

namespace lakesweep {

// By when an expired row's bytes must be gone.

inline constexpr std::chrono::days kDefaultPassInterval(1);

// The n of `DELETE ROWS WITHIN n DAYS`.
std::optional<int64_t> DeclaredDeadline(const Properties& properties);
// The slack for passes that come late.
int64_t BufferDays(const Properties& properties);
std::optional<Duration> PassInterval(const Properties& properties);

// The policy's days for a deadline. Refuses one that cannot be kept.
int64_t ExpiryForDeadline(int64_t deadline_days, const Properties& properties,
                          Duration file_retention);

// How long after a row has expired its bytes are overdue.
Duration GracePeriod(const Table& table, const Policy& policy);

// Why the table's declared deadline cannot be kept as things stand. None if it declares none.
std::vector<std::string> FindDeadlineRisks(const Table& table, const Context& context);
void RequireDeadlineKept(const Table& table, const Context& context);

}  // namespace lakesweep
