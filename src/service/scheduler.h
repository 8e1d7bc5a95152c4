#pragma once

#include <mutex>
#include <set>

#include "app/session.h"
#include "home/schedule.h"

namespace lakesweep::service {

// Hands the tables that are due to workers, each of which has a session of its own. Thread-safe.
class Scheduler {
 public:
  Scheduler(const Clock& clock, Reporter& log) : clock_(clock), log_(log) {}

  // Runs the work due on the most urgent table that no other worker has. The `barred` tables get
  // only checks, and without a list all do. Returns false if no table is due.
  bool RunNext(Session& session, std::optional<std::set<Location>> barred = std::set<Location>());

 private:
  void RunDueWork(const TableState& state, Session& session);

  const Clock& clock_;
  Reporter& log_;
  std::mutex claiming_;
  std::set<Location> running_;
  bool was_check_ = false;
  // Every table that was due by this time runs before any runs again, so that none starves.
  Instant round_started_;
};

}  // namespace lakesweep::service
