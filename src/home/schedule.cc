#include "home/schedule.h"

#include <algorithm>
#include <ranges>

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
           Format("SELECT *, location IN enrolments OR location IN streaming_tables,"
                  "  location IN (SELECT location FROM tables)"
                  "  FROM ({}) LEFT JOIN table_states USING (location) {}",
                  tables, kByUrgency),
           parameters)) {
    visit({Location::Parse(row[0]), TimeOfCell(row[1]), TimeOfCell(row[2]), TimeOfCell(row[3]),
           count(row[4]), row[5], count(row[6]), count(row[7]), count(row[8]), TimeOfCell(row[9]),
           row[10].empty() ? Json::object() : ParseJson(row[10], "a stored receipt"), row[11],
           row[12].empty() ? std::nullopt
                           : std::optional(ParseJson(row[12], "stored facts").get<TableFacts>()),
           TimeOfCell(row[13]), count(row[14]), count(row[15]), row[18], row[19] == "1",
           row[20] == "1"});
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

std::vector<TableState> Schedule::ReadTracked() {
  std::vector<TableState> states;
  Visit("SELECT location FROM tracked_tables", {},
        [&](TableState state) { states.push_back(std::move(state)); });
  return states;
}

std::optional<TableState> Schedule::First(const std::string& where, const Sqlite::Row& parameters,
                                          const std::set<Location>& except) {
  std::optional<TableState> first;
  Visit(Format("SELECT location FROM {} {} LIMIT {}", where, kByUrgency, except.size() + 1),
        parameters, [&](TableState state) {
          if (!first && !except.contains(state.table)) first = std::move(state);
        });
  return first;
}

std::optional<TableState> Schedule::Claim(Instant due_by, Instant now,
                                          const std::set<Location>& except) {
  auto first = First(
      "scheduled_tables LEFT JOIN table_states USING (location) "
      "WHERE next_run IS NULL OR next_run <= ?",
      {ToCell(due_by)}, except);
  if (first)
    Update(first->table, "attempts = attempts + 1, next_run = ?2",
           {ToCell(now + PauseAfter(first->attempts + 1))});
  return first;
}

std::optional<TableState> Schedule::ClaimCheck(Instant now, const std::set<Location>& except) {
  // A table that has never had a rule or a check is not worth one.
  auto first = First(
      "table_states WHERE facts IS NOT NULL"
      "  AND (next_check IS NULL OR next_check <= ?1"
      "       OR (changes <> checked_changes AND earliest_recheck <= ?1))"
      "  AND iif(location IN scheduled_tables, next_run > ?1 OR barred IS NOT NULL,"
      "          receipt IS NOT NULL OR facts ->> 'policy' <> '')",
      {ToCell(now)}, except);
  // In case it kills the process.
  constexpr std::chrono::minutes kRetryAfter(10);
  if (first)
    Update(first->table, "next_check = ?2, earliest_recheck = ?2", {ToCell(now + kRetryAfter)});
  return first;
}

void Schedule::AddTotals(const Location& table, const RunOutcome& outcome) {
  Update(table, "rows_deleted = rows_deleted + ?2, bytes_reclaimed = bytes_reclaimed + ?3",
         {std::to_string(outcome.rows_deleted), std::to_string(outcome.bytes_reclaimed)});
}

void Schedule::Record(const Location& table, const RunOutcome& outcome, Instant now) {
  AddTotals(table, outcome);
  Update(table, "barred = NULL", {});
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

void Schedule::Record(const Location& table, const Receipt& receipt, const CheckOutcome& outcome) {
  const TableState state = Read(table);
  if (!receipt.table_id.empty() && receipt.table_id != state.table_id) return;
  // Of two checks that overlap, the one that began later knows more.
  if (outcome.changes < state.checked_changes) return;
  Json row = ToRow(receipt);
  for (auto&& [stored, finding] :
       std::views::zip(row["findings"].get_ref<Json::array_t&>(), receipt.findings))
    stored["clears_at"] = OrNull(finding.clears.transform(ToMicros));
  // A check that failed leaves the last known deadline, which will pass and raise the alarm.
  Update(table,
         "receipt = ?2, deadline = coalesce(nullif(?3, ''), iif(?4 = 'unknown', deadline, NULL)),"
         "checked_changes = ?5, next_check = iif(changes = ?5, ?6, next_check),"
         "earliest_recheck = ?7",
         {DumpJson(row), receipt.deadline ? ToCell(*receipt.deadline) : "",
          std::string(ToString(receipt.verdict())), std::to_string(outcome.changes),
          ToCell(outcome.next_check), ToCell(outcome.earliest_recheck)});
}

int64_t Schedule::Record(const Location& table, const TableFacts& facts, Sighting how,
                         Instant now) {
  const TableState before = Read(table);
  if (how.looked_after.value_or(before.changes) != before.changes) {
    // Someone else may only have been quicker to notice the same.
    return before.facts == facts ? before.changes : how.looked_after.value();
  }
  if (!facts.id.empty() && !before.table_id.empty() && facts.id != before.table_id) {
    home_.database().ForWriting().Run("DELETE FROM table_states WHERE location = ?",
                                      {home_.Spelling(table)});
  }
  const bool is_redefined = !before.facts || before.facts->id != facts.id ||
                            before.facts->definition != facts.definition ||
                            before.facts->error.empty() != facts.error.empty();
  const bool is_changed =
      is_redefined || before.facts->revision != facts.revision || how.changed_storage;
  const int64_t changes = before.changes + (is_changed ? 1 : 0);
  Update(table, "facts = ?2, table_id = coalesce(nullif(?3, ''), table_id), changes = ?4",
         {DumpJson(facts), facts.id, std::to_string(changes)});
  const bool has_new_rules = before.facts && before.facts->rules != facts.rules;
  Update(table, has_new_rules ? "policy_since = ?2" : "policy_since = coalesce(policy_since, ?2)",
         {ToCell(now)});
  if (is_redefined || !how.looked_after) Update(table, "next_check = NULL", {});
  // The row that it belongs to may have gone, or may now stay.
  if (facts.error.empty() && (how.changed_storage || has_new_rules ||
                              (before.facts && before.facts->holds != facts.holds)))
    Update(table, "deadline = NULL", {});
  return changes;
}

void Schedule::Bar(const std::map<Location, std::string>& reasons) {
  Sqlite& database = home_.database().ForWriting();
  database.Transact([&] {
    database.Run("UPDATE table_states SET barred = NULL WHERE barred IS NOT NULL");
    for (const auto& [table, reason] : reasons) Update(table, "barred = ?2", {reason});
  });
}

void Schedule::MakeDue(const Location& table) {
  home_.database().ForReading().Run(
      "UPDATE table_states SET next_run = NULL, attempts = 0 WHERE location = ?",
      {home_.Spelling(table)});
}

}  // namespace lakesweep
