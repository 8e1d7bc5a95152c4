#pragma once

#include <tuple>

#include "home/schedule.h"
#include "lifecycle/context.h"

namespace lakesweep {

// Of two tables, a run that may not have time for both takes that with the lower one first.
struct Urgency {
  // `days_overdue` is nothing if the table was not looked at, or has no overdue rows.
  Urgency(const TableState& state, std::optional<int64_t> days_overdue, Instant now);

  // Whether it has gone without a complete pass for too long.
  bool is_due() const { return !std::get<0>(rank); }
  auto operator<=>(const Urgency&) const = default;

  std::tuple<bool, bool, int64_t, std::optional<Instant>> rank;
};

// For how long the table's oldest rows have been overdue, as far as its statistics tell.
std::optional<int64_t> EstimateDaysOverdue(const Table& table, Instant now);

}  // namespace lakesweep
