#pragma once

#include <map>
#include <set>
#include <string>

#include "lifecycle/context.h"
#include "table/holds.h"

// Another engine's CREATE OR REPLACE or RESTORE wipes a table's properties. A copy of its rules and
// holds in `_lakesweep/rules.json` shows that, and keeps the holds in force.
namespace lakesweep {

// As text, by name.
struct RulesAndHolds {
  static RulesAndHolds Of(const Properties& properties);

  bool empty() const { return rules.empty() && holds.empty(); }
  // "the rule a and the holds b, c".
  std::string DescribeNames() const;
  bool operator==(const RulesAndHolds&) const = default;

  std::map<std::string, std::string> rules;
  Holds holds;
};

// What the copy has and the table lacks. A hold or named rule whose text has changed counts too.
RulesAndHolds ReadVanished(const Table& table, ObjectStore& store);
// The same after moving to the newest version, in case they were only just set.
RulesAndHolds ConfirmVanished(Table& table, ObjectStore& store);
// What to tell the user about them.
std::string ExplainVanished(const RulesAndHolds& vanished);

// Puts the table's rules and holds into the copy. It may move the table to its newest version. If
// the copy cannot be written, that only draws a warning.
void UpdateCopy(Table& table, const Context& context);
// Commits a change of properties, after which the rules and holds that it unsets count as dropped
// and not as vanished.
void AlterWithCopy(Table& table, const ChangeProperties& change, const Context& context);
// Our RESTORE also takes `autottl.*` back in time, which is no vanishing.
void UpdateCopyAfterRestore(Table& table, const Context& context);

}  // namespace lakesweep
