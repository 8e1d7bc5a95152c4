#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/rules/rule_clause.h"

// How a table's properties store its rules. The default rule goes in `autottl.*` if it has
// Databricks' own form. No other does, since a reader of those alone would delete too much.
namespace lakesweep {

struct StoredRule {
  std::string name;
  RuleClause clause;
  // With WITHIN: how many days before its deadline a row expires. It is fixed when the rule is set,
  // so that a longer retention never makes rows expire sooner by itself.
  std::optional<int64_t> lead_days;
};

// By name. Throws for one that does not parse.
std::vector<StoredRule> ReadStoredRules(const Properties& properties);
// Throws if only one of Databricks' two properties is set.
void RequireWholeAutoTtl(const Properties& properties);
// The top-level columns that tell which rows they take.
std::vector<std::string> RuleColumns(const Properties& properties);
// The rule that a property belongs to, if any.
std::optional<std::string> RuleOfProperty(std::string_view key);
bool HasRules(const Properties& properties);

// Adds to `change` what removes the rule, or gives it `clause`. For WITHIN, `properties` and
// `file_retention` must be those that the table will have.
void EraseRule(const std::string& name, ChangeProperties& change);
void StoreRule(const std::string& name, const RuleClause& clause, const Properties& properties,
               Duration file_retention, const Schema& schema, ChangeProperties& change);

// As RuleClause::Describe, for a stored text that may be malformed.
std::string DescribeRuleText(std::string_view text);
// "30 days after created_at", or "a: …; b: …". Nothing if it has none. They are not checked.
std::optional<std::string> DescribeRules(const Properties& properties);

// The slack for passes that come late.
int64_t BufferDays(const Properties& properties);
// The lead that lets a deadline be kept.
int64_t LeadDays(const Properties& properties, Duration file_retention);

}  // namespace lakesweep
