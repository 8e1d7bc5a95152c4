#include "lifecycle/rules/rule_checks.h"

#include <algorithm>

#include "base/text.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/rules/time_units.h"

namespace lakesweep {
namespace {

void RequireNoHoldReads(const Rule& rule, const Holds& holds) {
  for (const auto& hold : holds) {
    for (const ColumnPath& path : rule.clause.cleared) {
      if (!MayRead(hold.second, path)) continue;
      throw InRule(rule.name,
                   Refused("RULE_CANNOT_CLEAR_COLUMN", "{} tells which rows are under {}.",
                           Join(path, "."), DescribeHolds({hold})));
    }
  }
}

}  // namespace

void CheckRule(const Table& table, const Context& context, const Properties& after,
               const std::string& name) {
  for (const StoredRule& stored : ReadStoredRules(after)) {
    try {
      if (stored.name == name)
        Rule::Bind(stored, after, table.info().layout->schema, table.file_retention());
    } catch (const Error& error) {
      throw Error(error.kind(), error.error_class(),
                  error.what() + SuggestTime(table, context, stored.clause));
    }
  }
  const auto before = RulesAndHolds::Of(table.info().properties).rules;
  for (const Rule& rule : ReadRules(table, after)) {
    if (rule.name != name || (before.contains(name) && before.at(name) == rule.clause.ToString()))
      continue;
    if (rule.clears()) {
      RequireNoHoldReads(rule, ReadHolds(after));
      RequireNoHoldReads(rule, ReadVanished(table, context.store).holds);
    }
    RequirePlausibleTimes(table, context, after, rule);
  }
}

void RequireNotRuleColumn(const Table& table, const ColumnPath& path) {
  for (const StoredRule& rule : ReadStoredRules(table.info().properties)) {
    std::vector<ColumnPath> named = rule.clause.ReadPaths();
    named.append_range(rule.clause.cleared);
    // A field of a struct that the rule takes whole may change.
    if (std::ranges::none_of(named, [&](const ColumnPath& other) {
          return Overlap(other, path) && path.size() <= other.size();
        }))
      continue;
    if (rule.name == kDefaultRule) {
      throw Refused("AUTO_TTL_COLUMN_IN_USE",
                    "The policy expires rows by {}. Run ALTER TABLE … DROP ROW DELETION first.",
                    Join(path, "."));
    }
    throw Refused("AUTO_TTL_COLUMN_IN_USE",
                  "The rule {0} names {1}. Run ALTER TABLE … DROP RULE {0} first.", rule.name,
                  Join(path, "."));
  }
}

}  // namespace lakesweep
