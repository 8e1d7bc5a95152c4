#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "home/home.h"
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
  // From the latest check by `serve`. The receipt is as ToRow gives it, or an empty object.
  std::optional<Instant> deadline;
  Json receipt = Json::object();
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

// Records each table's last pass, its outcome, and when the next one is due.
class Schedule {
 public:
  explicit Schedule(Home& home) : home_(home) {}

  TableState Read(const Location& table);
  // Returns the state of every enrolled or streaming table.
  std::vector<TableState> ReadScheduled();

  // Picks the table with the nearest deadline among those due by `due_by`. The attempt is recorded
  // at once, so that a table that kills the process is backed off like one that fails.
  std::optional<TableState> Claim(Instant due_by, Instant now, const std::set<Location>& except);
  void Record(const Location& table, const RunOutcome& outcome, Instant now);
  void Record(const Location& table, const Receipt& receipt);
  void MakeDue(const Location& table);

 private:
  void Visit(const std::string& tables, const Sqlite::Row& parameters,
             const std::function<void(TableState)>& visit);
  // `?1` is the table.
  void Update(const Location& table, const std::string& changes, Sqlite::Row parameters);

  Home& home_;
};

}  // namespace lakesweep
