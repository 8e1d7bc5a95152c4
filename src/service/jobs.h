#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "app/session.h"
#include "service/serve.h"

namespace lakesweep::service {

std::string_view ToString(Action::Kind kind);

// An action of the console or its preview, as it stands.
struct Job {
  std::string title() const;

  Action action;
  std::string table_name;
  PassMode mode = PassMode::kDryRun;
  std::string id;

  std::string activity;
  size_t done = 0;
  size_t total = 0;
  std::vector<std::string> messages;

  std::optional<Instant> ended;
  TablePass result;
  bool awaits_confirmation = false;
};

// Runs jobs in the background, and remembers the latest. Thread-safe.
class Jobs {
 public:
  Jobs(const ServeOptions& options, const Clock& clock, Reporter& log, const StopFlag& stop);
  ~Jobs();

  // These return the new job's id. A check changes nothing, and so runs without a preview.
  std::string Preview(const Action& action, const std::string& table_name);
  // Runs what the job previewed, once.
  std::string Confirm(const std::string& id, const std::string& principal);

  // Throws unless it is the principal's.
  Job Find(const std::string& id, const std::string& principal);
  std::vector<Job> ListRunning(const Location& table, const std::string& principal);

 private:
  struct Entry;
  class Listener;

  // These need the lock.
  Job& Own(const std::string& id, const std::string& principal);
  std::string Start(Job job);
  void Run(Job& job);

  ServeOptions options_;
  const Clock& clock_;
  Reporter& log_;
  const StopFlag& stop_;
  std::mutex mutex_;
  // Oldest first. Last, so that its threads end before the rest goes.
  std::list<Entry> entries_;
};

}  // namespace lakesweep::service
