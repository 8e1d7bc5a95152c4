#include "sql/property_changes.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "home/schedule.h"
#include "lifecycle/rules/rule_checks.h"
#include "lifecycle/rules/rule_copy.h"
#include "sql/parse_definition.h"
#include "table/own_properties.h"

namespace lakesweep::sql {
namespace {

bool IsRuleKey(const std::string& key) { return RuleOfProperty(key).has_value(); }

}  // namespace

ChangeProperties CheckChange(const Table& table, ChangeProperties change) {
  const Properties& before = table.info().properties;
  const auto is_defined = [](const std::string& key) {
    return IsRuleKey(key) || EqualsIgnoreCase(key, property::kStreamingDefinition);
  };
  if (FindProperty(before, property::kStreamingDefinition) &&
      (std::ranges::any_of(change.unset, is_defined) ||
       std::ranges::any_of(change.set | std::views::keys, is_defined))) {
    throw OnlyByDefinition();
  }
  if (std::ranges::any_of(change.unset, IsHoldKey))
    throw Refused("ROWS_ON_HOLD",
                  "That property is a legal hold. End it with ALTER TABLE … DROP HOLD.");
  // A deadline belongs to the expiry that was worked out from it.
  const bool changes_expiry = FindProperty(change.set, property::kExpireInDays) ||
                              std::ranges::any_of(change.unset, [](const std::string& key) {
                                return EqualsIgnoreCase(key, property::kExpireInDays);
                              });
  if (changes_expiry && FindProperty(before, property::kDeadlineDays) &&
      !FindProperty(change.set, property::kDeadlineDays))
    change.unset.emplace_back(property::kDeadlineDays);

  change.set = CheckOwnProperties(change.set);
  if (std::ranges::any_of(
          change.unset, [](const std::string& key) { return RuleOfProperty(key) == kDefaultRule; }))
    RequireWholeAutoTtl(change.AppliedTo(before));
  return change;
}

void CheckRules(const Table& table, const ChangeProperties& change, const Context& context) {
  std::set<std::string> names;
  for (const std::string& key : change.set | std::views::keys) {
    if (const auto name = RuleOfProperty(key)) names.insert(*name);
  }
  for (const std::string& name : names)
    CheckRule(table, context, change.AppliedTo(table.info().properties), name);
}

void CommitProperties(Table& table, const ChangeProperties& change, StatementContext& scope) {
  // Enrolled first: a rule that no run looks at would break its promise in silence.
  if (HasRules(change.set)) scope.catalog.home().SetEnrolled(table.info().address, true);
  const Properties before = table.info().properties;
  AlterWithCopy(table, change, scope.context);
  if (std::ranges::any_of(change.unset, IsRuleKey) ||
      change.set.contains(property::kStreamingDefinition))
    scope.catalog.UpdateEnrolment(table);
  // A pipeline declares the same properties again at every refresh.
  if (table.info().properties != before)
    Schedule(scope.catalog.home()).MakeDue(table.info().address);
}

void ChangeTableProperties(Table& table, ChangeProperties change, StatementContext& scope) {
  change = CheckChange(table, std::move(change));
  CheckRules(table, change, scope.context);
  CommitProperties(table, change, scope);
}

}  // namespace lakesweep::sql
