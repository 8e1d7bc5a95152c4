#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lifecycle/rules/rule.h"

// By when an expired row's bytes must be gone.
namespace lakesweep {

inline constexpr std::chrono::days kDefaultPassInterval(1);

std::optional<Duration> PassInterval(const Properties& properties);

// Why the rule's WITHIN cannot be kept as things stand. None if it has no WITHIN.
std::vector<std::string> FindDeadlineRisks(const Table& table, const Context& context,
                                           const Rule& rule);
void RequireDeadlinesKept(const Table& table, const Context& context);

}  // namespace lakesweep
