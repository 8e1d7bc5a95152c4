#include "home/schedule.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep {
namespace {

// A table that was never checked comes first, to get a deadline.
constexpr const char* kByUrgency = "ORDER BY receipt IS NOT NULL, deadline NULLS LAST, location";

// The first retry comes at once. The pauses then double from a minute.
Duration PauseAfter(int64_t attempts) {
  if (attempts <= 1) return Duration(0);
  return std::min<Duration>(std::chrono::minutes(1 << std::min<int64_t>(attempts - 2, 20)),
                            std::chrono::hours(6));
}

}  // namespace

void Schedule::Visit(const std::string& tables, const Sqlite::Row& parameters,
                     const std::function<void(TableState)>& visit) {
  const auto count = [](const std::string& cell) { return ParseNumber<int64_t>(cell).value_or(0); };
  for (const Sqlite::Row& row : home_.database().ForReading().Run(
           Format("SELECT * FROM ({}) LEFT JOIN table_states USING (location) {}", tables,
                  kByUrgency),
           parameters)) {
    visit({Location::Parse(row[0]), TimeOfCell(row[1]), TimeOfCell(row[2]), TimeOfCell(row[3]),
           count(row[4]), row[5], count(row[6]), count(row[7]), count(row[8]), TimeOfCell(row[9]),
           row[10].empty() ? Json::object() : ParseJson(row[10], "a stored receipt")});
  }
}

void Schedule::Update(const Location& table, const std::string& changes, Sqlite::Row parameters) {
  parameters.insert(parameters.begin(), home_.Spelling(table));
  Sqlite& database = home_.database().ForWriting();
  database.Run("INSERT OR IGNORE INTO table_states (location) VALUES (?)", {parameters[0]});
  database.Run("UPDATE table_states SET " + changes + " WHERE location = ?1", parameters);
}

TableState Schedule::Read(const Location& table) {
  TableState found;
  Visit("SELECT ? AS location", {home_.Spelling(table)},
        [&](TableState state) { found = std::move(state); });
  return found;
}

std::vector<TableState> Schedule::ReadScheduled() {
  std::vector<TableState> states;
  Visit("SELECT location FROM scheduled_tables", {},
        [&](TableState state) { states.push_back(std::move(state)); });
  return states;
}

std::optional<TableState> Schedule::Claim(Instant due_by, Instant now,
                                          const std::set<Location>& except) {
  std::optional<TableState> first;
  Visit(Format("SELECT location FROM scheduled_tables LEFT JOIN table_states USING (location) "
               "WHERE next_run IS NULL OR next_run <= ? {} LIMIT ?",
               kByUrgency),
        {ToCell(due_by), std::to_string(except.size() + 1)}, [&](TableState state) {
          if (!first && !except.contains(state.table)) first = std::move(state);
        });
  if (first)
    Update(first->table, "attempts = attempts + 1, next_run = ?2",
           {ToCell(now + PauseAfter(first->attempts + 1))});
  return first;
}

void Schedule::Record(const Location& table, const RunOutcome& outcome, Instant now) {
  Update(table, "rows_deleted = rows_deleted + ?2, bytes_reclaimed = bytes_reclaimed + ?3",
         {std::to_string(outcome.rows_deleted), std::to_string(outcome.bytes_reclaimed)});
  if (outcome.was_cut_short) Update(table, "last_run = ?2", {ToCell(outcome.started)});
  if (outcome.was_interrupted || (outcome.was_cut_short && outcome.error.empty()))
    return MakeDue(table);
  const bool failed = !outcome.error.empty();
  const TableState state = Read(table);
  const Instant next_run = failed ? now + std::min(outcome.interval, PauseAfter(state.attempts))
                                  : outcome.started + outcome.interval;
  // A claimed table has no `next_run` only if a statement made it due again meanwhile. Keep that.
  if (state.next_run || !outcome.was_claimed) Update(table, "next_run = ?2", {ToCell(next_run)});
  Update(table,
         failed ? "last_error = ?2, failures = failures + 1" : "last_error = ?2, attempts = 0",
         {outcome.error});
  if (!outcome.was_skipped)
    Update(table, failed ? "last_run = ?2" : "last_run = ?2, last_success = ?2",
           {ToCell(outcome.started)});
}

void Schedule::Record(const Location& table, const Receipt& receipt) {
  // A check that failed leaves the last known deadline, which will pass and raise the alarm.
  Update(table,
         "receipt = ?2, deadline = coalesce(nullif(?3, ''), iif(?4 = 'unknown', deadline, NULL))",
         {DumpJson(ToRow(receipt)), receipt.deadline ? ToCell(*receipt.deadline) : "",
          std::string(ToString(receipt.verdict()))});
}

void Schedule::MakeDue(const Location& table) {
  home_.database().ForReading().Run(
      "UPDATE table_states SET next_run = NULL, attempts = 0 WHERE location = ?",
      {home_.Spelling(table)});
}

}  // namespace lakesweep
