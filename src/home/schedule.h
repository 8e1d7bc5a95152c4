#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "home/home.h"
#include "home/table_facts.h"
#include "lifecycle/verify/receipt.h"

namespace lakesweep {

struct TableState {
  Location table;
  std::optional<Instant> last_run;
  std::optional<Instant> last_success;
  // nullopt means that the table is due now.
  std::optional<Instant> next_run;
  // Since the last success.
  int64_t attempts = 0;
  std::string last_error;
  // Totals.
  int64_t failures = 0;
  int64_t rows_deleted = 0;
  int64_t bytes_reclaimed = 0;
  // From the latest check. The receipt is as ToRow gives it, or an empty object.
  std::optional<Instant> deadline;
  Json receipt = Json::object();

  // Of the table that all this is about. Another may take its place.
  std::string table_id;
  std::optional<TableFacts> facts;
  // Since when we have known it to have its present rules.
  std::optional<Instant> policy_since;
  // How many changes to the table have been noticed, and how many of them the receipt covers.
  int64_t changes = 0;
  int64_t checked_changes = 0;
  // Why `serve` withholds its passes, if it does.
  std::string barred;
  // Enrolled, or streaming.
  bool is_scheduled = false;
  bool is_named = false;

  // The home keeps no facts or receipts of other tables.
  bool is_tracked() const { return is_scheduled || is_named || facts; }
};

// How facts came to be known.
struct Sighting {
  // For a look that changed nothing: `changes` before the table was opened.
  std::optional<int64_t> looked_after;
  // What is stored is not what the last check saw, even without a commit.
  bool changed_storage = false;
};

struct CheckOutcome {
  // `changes` when the check began.
  int64_t changes = 0;
  Instant next_check;
  // Other writers' commits bring the next check forward, but not before this.
  Instant earliest_recheck;
};

struct RunOutcome {
  Instant started;
  Duration interval;
  // Empty after a success.
  std::string error;
  int64_t rows_deleted = 0;
  int64_t bytes_reclaimed = 0;
  // An interrupted run is neither a success nor a failure, and the table is still due.
  bool was_interrupted = false;
  // The same for one that ran out of time, but it has had its turn.
  bool was_cut_short = false;
  // Passes are disabled.
  bool was_skipped = false;
  bool was_claimed = false;
};

// Records each table's facts, its last pass and check, and when the next ones are due.
class Schedule {
 public:
  explicit Schedule(Home& home) : home_(home) {}

  TableState Read(const Location& table);
  std::vector<TableState> ReadTracked();

  // Picks the table with the nearest deadline among those due by `due_by`. The attempt is recorded
  // at once, so that a table that kills the process is backed off like one that fails.
  std::optional<TableState> Claim(Instant due_by, Instant now, const std::set<Location>& except);
  // Picks a table whose check is due, unless its pass is due too and will end in one.
  std::optional<TableState> ClaimCheck(Instant now, const std::set<Location>& except);

  void Record(const Location& table, const RunOutcome& outcome, Instant now);
  void AddTotals(const Location& table, const RunOutcome& outcome);
  void Record(const Location& table, const Receipt& receipt, const CheckOutcome& outcome);
  // Returns the count of changes with this one. Ignores a look that a change has overtaken, and
  // starts afresh if another table has taken the place of the old one.
  int64_t Record(const Location& table, const TableFacts& facts, Sighting how, Instant now);
  // Replaces all earlier reasons.
  void Bar(const std::map<Location, std::string>& reasons);
  void MakeDue(const Location& table);

 private:
  void Visit(const std::string& tables, const Sqlite::Row& parameters,
             const std::function<void(TableState)>& visit);
  std::optional<TableState> First(const std::string& where, const Sqlite::Row& parameters,
                                  const std::set<Location>& except);
  // `?1` is the table.
  void Update(const Location& table, const std::string& changes, Sqlite::Row parameters);

  Home& home_;
};

}  // namespace lakesweep
