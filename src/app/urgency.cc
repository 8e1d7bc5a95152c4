#include "app/urgency.h"

#include <algorithm>
#include <ranges>

#include "lifecycle/rules/rule.h"

namespace lakesweep {

// A table whose last pass did not finish lets the others go first, or it could take every window.
Urgency::Urgency(const TableState& state, std::optional<int64_t> days_overdue, Instant now) {
  const bool is_unfinished = state.last_run > state.last_success;
  rank = {!is_unfinished && state.next_run > now, is_unfinished,
          is_unfinished ? 0 : -days_overdue.value_or(-1), state.last_run};
}

std::optional<int64_t> EstimateDaysOverdue(const Table& table, Instant now) {
  constexpr int64_t kMostDays = 1 << 14;
  std::optional<int64_t> longest;
  for (const Rule& rule : ReadRules(table, table.info().properties)) {
    const auto count_files = [&](int64_t days) {
      const Predicate overdue = Predicate::Over(
          table.info().layout->schema, rule.ExpiredAt(now - rule.grace - std::chrono::days(days)));
      return table.SelectFiles({.predicate = &overdue}).size();
    };
    const size_t possible = count_files(0);
    // Files without statistics may have rows of any age, and say nothing.
    const size_t unknown = possible == 0 ? 0 : count_files(kMostDays);
    if (possible == unknown) continue;
    const auto days = std::views::iota(int64_t{1}, kMostDays);
    longest = std::max<std::optional<int64_t>>(longest,
                                               std::ranges::partition_point(days, [&](int64_t day) {
                                                 return count_files(day) > unknown;
                                               }) - days.begin());
  }
  return longest;
}

}  // namespace lakesweep
