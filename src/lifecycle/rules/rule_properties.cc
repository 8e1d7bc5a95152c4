#include "lifecycle/rules/rule_properties.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

bool HasPrefix(std::string_view key, std::string_view prefix) {
  return EqualsIgnoreCase(key.substr(0, prefix.size()), prefix);
}

std::optional<StoredRule> ReadAutoTtl(const Properties& properties) {
  const auto days = IntegerProperty(properties, property::kExpireInDays, 0, kMaxDays);
  const auto column = FindProperty(properties, property::kTimestampColumn);
  if (!days && !column) return std::nullopt;
  if (!days || !column) {
    throw Failed("AUTO_TTL_INCOMPLETE_POLICY",
                 "A policy needs both {} and {}. Set it with ALTER TABLE … DELETE ROWS.",
                 property::kExpireInDays, property::kTimestampColumn);
  }
  const auto deadline = IntegerProperty(properties, property::kDeadlineDays, 0, kMaxDays);
  const bool is_word = !column->empty() && !IsDigit(column->front()) &&
                       !IsAmong(Lower(*column), "true false null case not and or select") &&
                       std::ranges::all_of(*column, [](unsigned char c) {
                         return std::isalnum(c) != 0 || c == '_';
                       });
  return StoredRule{
      kDefaultRule,
      {.is_deadline = deadline.has_value(),
       .count = deadline.value_or(*days),
       .time = {{is_word ? Token::Kind::kWord : Token::Kind::kQuotedName, *column, 1}}},
      deadline.transform([&](int64_t within) { return within - *days; })};
}

StoredRule ReadNamed(const std::string& key, const Properties& properties) try {
  const std::string name = Lower(key.substr(property::kRulePrefix.size()));
  if (!ToLabel(name)) throw BadUsage("INVALID_NAME", "As a rule's, {}.", kLabelAdvice);
  return {name, RuleClause::Parse(properties.at(key)),
          IntegerProperty(properties, Format("{}{}", property::kLeadPrefix, name), 0, kMaxDays)};
} catch (const Error& error) {
  throw Failed("INVALID_PROPERTY_VALUE", "{} is not a rule that this release can read. {}", key,
               error.what());
}

}  // namespace

void RequireWholeAutoTtl(const Properties& properties) { ReadAutoTtl(properties); }

std::vector<StoredRule> ReadStoredRules(const Properties& properties) {
  std::vector<StoredRule> rules;
  if (auto rule = ReadAutoTtl(properties)) rules.push_back(*std::move(rule));
  for (const std::string& key : properties | std::views::keys) {
    if (HasPrefix(key, property::kRulePrefix)) rules.push_back(ReadNamed(key, properties));
  }
  std::ranges::stable_sort(rules, {}, &StoredRule::name);
  return rules;
}

std::vector<std::string> RuleColumns(const Properties& properties) {
  std::vector<std::string> columns;
  for (const StoredRule& rule : ReadStoredRules(properties))
    columns.append_range(rule.clause.ReadColumns());
  return columns;
}

std::optional<std::string> RuleOfProperty(std::string_view key) {
  if (HasPrefix(key, "autottl.")) return kDefaultRule;
  if (!HasPrefix(key, property::kRulePrefix)) return std::nullopt;
  return Lower(key.substr(property::kRulePrefix.size()));
}

bool HasRules(const Properties& properties) {
  return std::ranges::any_of(properties | std::views::keys, [](const std::string& key) {
    return EqualsIgnoreCase(key, property::kExpireInDays) || HasPrefix(key, property::kRulePrefix);
  });
}

void EraseRule(const std::string& name, ChangeProperties& change) {
  for (const auto prefix : {property::kRulePrefix, property::kLeadPrefix})
    change.unset.push_back(Format("{}{}", prefix, name));
  if (name != kDefaultRule) return;
  for (const auto key :
       {property::kExpireInDays, property::kTimestampColumn, property::kDeadlineDays})
    change.unset.emplace_back(key);
}

void StoreRule(const std::string& name, const RuleClause& clause, const Properties& properties,
               Duration file_retention, const Schema& schema, ChangeProperties& change) {
  const int64_t lead = clause.is_deadline ? LeadDays(properties, file_retention) : 0;
  if (clause.shortest_age() < std::chrono::days(lead)) {
    throw Refused("AUTO_TTL_DEADLINE_IMPOSSIBLE",
                  "A deadline of {} cannot be kept: the file retention of {} and the buffer of {} "
                  "need {}. Shorten the retention or {}.",
                  clause.DescribeAge(), FormatInterval(file_retention),
                  Count(BufferDays(properties), "day"), Count(lead, "day"), property::kBufferDays);
  }
  const auto set = [&](std::string_view key, std::string value) {
    SetProperty(change.set, key, std::move(value));
  };
  if (name == kDefaultRule && clause.is_auto_ttl()) {
    const Field* column = FindField(schema, *clause.plain_column());
    set(property::kExpireInDays, std::to_string(clause.count - lead));
    set(property::kTimestampColumn, column == nullptr ? *clause.plain_column() : column->name);
    if (clause.is_deadline) set(property::kDeadlineDays, std::to_string(clause.count));
  } else {
    set(Format("{}{}", property::kRulePrefix, name), clause.ToString());
    if (clause.is_deadline) set(Format("{}{}", property::kLeadPrefix, name), std::to_string(lead));
  }
  // Whatever else stored the rule until now.
  EraseRule(name, change);
  std::erase_if(change.unset,
                [&](const std::string& key) { return FindProperty(change.set, key); });
}

std::string DescribeRuleText(std::string_view text) try {
  return RuleClause::Parse(text).Describe();
} catch (const Error& error) {
  return "? " + error.error_class();
}

std::optional<std::string> DescribeRules(const Properties& properties) {
  std::vector<std::string> rules;
  if (const auto days = FindProperty(properties, property::kExpireInDays)) {
    const auto deadline = FindProperty(properties, property::kDeadlineDays);
    rules.push_back(Format("{} day{} after {}{}", *days, days == "1" ? "" : "s",
                           FindProperty(properties, property::kTimestampColumn).value_or("?"),
                           deadline ? Format(", gone within {}", *deadline) : ""));
  }
  const size_t unnamed = rules.size();
  for (const auto& [key, text] : properties) {
    if (!HasPrefix(key, property::kRulePrefix)) continue;
    rules.push_back(Format("{}: {}", RuleOfProperty(key).value(), DescribeRuleText(text)));
  }
  if (unnamed > 0 && rules.size() > 1) rules[0] = Format("{}: {}", kDefaultRule, rules[0]);
  return rules.empty() ? std::nullopt : std::optional(Join(rules, "; "));
}

int64_t BufferDays(const Properties& properties) {
  return IntegerProperty(properties, property::kBufferDays, 0, kMaxDays).value_or(6);
}

int64_t LeadDays(const Properties& properties, Duration file_retention) {
  return BufferDays(properties) + std::chrono::ceil<std::chrono::days>(file_retention).count();
}

}  // namespace lakesweep
