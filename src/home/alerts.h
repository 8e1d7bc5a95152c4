#pragma once

#include <optional>
#include <string>
#include <vector>

#include "home/home.h"

namespace lakesweep {

struct Alert {
  std::string name;
  std::string query;
  // A URL, or `$` and the variable that holds one.
  std::string webhook;
  Duration every{0};
  // The number of the last operation that a check has covered.
  int64_t seen = 0;
  // nullopt means that the alert is due now.
  std::optional<Instant> next_run;
  std::optional<Instant> last_fired;
  std::string last_error;
};

class Alerts {
 public:
  explicit Alerts(Home& home) : database_(home.database()) {}

  std::vector<Alert> List();
  // Creates or replaces the alert of that name. A replaced alert keeps its position, `seen`.
  void Define(const Alert& alert);
  // Saves what a check has changed, unless the alert was dropped meanwhile.
  void RecordCheck(const Alert& alert);
  void Drop(const std::string& name);

 private:
  HomeDatabase& database_;
};

}  // namespace lakesweep
