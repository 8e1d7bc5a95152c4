#include "expr/key_log.h"

#include <algorithm>
#include <ranges>

#include "expr/key_set.h"

namespace lakesweep::expr {

void KeyRuns::Add(std::span<const int32_t> row) {
  if (lengths.empty() || !std::ranges::equal(row, std::span(places).last(row.size()))) {
    places.append_range(row);
    lengths.push_back(0);
  }
  ++lengths.back();
}

void KeyRuns::Append(const KeyRuns& more) {
  places.append_range(more.places);
  lengths.append_range(more.lengths);
}

void KeyLog::Note(const Expr& condition, const arrow::RecordBatch& batch,
                  std::span<const int64_t> rows, int64_t first) {
  std::vector<RowRange> ranges;
  for (const int64_t row : rows) {
    ranges.push_back({row, row + 1});
    positions_.push_back(first + row);
  }
  const size_t width = condition.args.size();
  const size_t start = places_.size();
  places_.resize(positions_.size() * width);
  for (const auto& [column, term] : std::views::enumerate(condition.args)) {
    size_t next = start + column;
    VisitValues(term.args[0], batch, ranges, [&](const Datum& value) {
      places_[next] = term.keys->PlaceOf(value);
      next += width;
    });
  }
}

KeyRuns KeyLog::Among(const PositionSet& rows) const {
  KeyRuns runs;
  const size_t width = places_.size() / std::max<size_t>(positions_.size(), 1);
  const bool are_all = rows.size() == std::ssize(positions_);
  for (const auto& [i, position] : std::views::enumerate(positions_)) {
    if (are_all || rows.CountIn({position, position + 1}) > 0)
      runs.Add(std::span(places_).subspan(i * width, width));
  }
  return runs;
}

}  // namespace lakesweep::expr
