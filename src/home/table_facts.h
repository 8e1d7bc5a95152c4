#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"

namespace lakesweep {

// What a table was like when it was last opened, so that the home can tell the state of thousands
// without opening any. Conditions are without their literals.
struct TableFacts {
  bool operator==(const TableFacts&) const = default;

  std::string id;
  std::string format;
  std::string root;
  std::string revision;
  // A hash of the columns and properties.
  std::string definition;

  // Empty if it has no rule.
  std::string policy;
  // By name. A hold on the whole table has no condition.
  std::map<std::string, std::string> rules;
  std::map<std::string, std::string> holds;
  std::string own_switch;
  int64_t retention_micros = 0;
  int64_t interval_micros = 0;
  // The setting lakesweep.passInterval of the last process that had one, or 0.
  int64_t usual_interval_micros = 0;

  std::vector<std::string> deadline_risks;
  std::string vanished;
  // Why it could not be opened, or its rules cannot be applied. The rest may then be older.
  std::string error;

  // NOLINTNEXTLINE(readability-identifier-naming)
  NLOHMANN_DEFINE_TYPE_INTRUSIVE_WITH_DEFAULT(TableFacts, id, format, root, revision, definition,
                                              policy, rules, holds, own_switch, retention_micros,
                                              interval_micros, usual_interval_micros,
                                              deadline_risks, vanished, error)
};

}  // namespace lakesweep
