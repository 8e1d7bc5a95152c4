#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "app/session.h"

namespace lakesweep::service {

// Keeps a retention file applied while `serve` runs: soon after it changes, and every `period` for
// new tables. Thread-safe.
class RetentionKeeper {
 public:
  RetentionKeeper(std::string path, Duration period, const Clock& clock, Reporter& log)
      : path_(std::move(path)), period_(period), clock_(clock), log_(log) {}

  // Throws if the file is wrong.
  void Apply(Session& session);
  // Applies it if that is due. Returns the tables that it could not be applied to, or nothing while
  // the file is wrong. Those may lack a hold, so no pass may run on them.
  std::optional<std::set<Location>> Keep(Session& session);

 private:
  std::string path_;
  Duration period_;
  const Clock& clock_;
  Reporter& log_;
  std::mutex keeping_;
  std::string text_;
  Instant looked_at_;
  Instant due_;
  std::optional<std::set<Location>> failed_;
};

}  // namespace lakesweep::service
