#include "retention/difference.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "lifecycle/rules/rule_checks.h"
#include "lifecycle/rules/rule_copy.h"
#include "retention/hold_conditions.h"
#include "sql/property_changes.h"
#include "table/own_properties.h"

namespace lakesweep::retention {
namespace {

// What the format calls the property. Nothing if it belongs to another format.
std::optional<std::string> PropertyIn(const TableFormat& own, const std::string& key) {
  const std::string group = Lower(key.substr(0, key.find('.')));
  for (const TableFormat& format : AllFormats()) {
    if (EqualsIgnoreCase(key, format.retention_property))
      return std::string(own.retention_property);
    if (&format != &own && IsAmong(group, format.property_groups)) return std::nullopt;
  }
  return key;
}

bool IsSameRule(const RuleClause& left, const RuleClause& right) {
  if (!left.is_auto_ttl() || !right.is_auto_ttl()) return left.ToString() == right.ToString();
  return left.count == right.count && left.is_deadline == right.is_deadline &&
         EqualsIgnoreCase(left.time[0].text, right.time[0].text);
}

bool IsSameRule(const RuleClause& wanted, const std::string& stored) try {
  return IsSameRule(wanted, RuleClause::Parse(stored));
} catch (const Error&) {
  return false;
}

class Comparison {
 public:
  Comparison(const File& file, const LakeTable& place, const Table& table,
             const QueryContext& around)
      : file_(file), place_(place), table_(table), around_(around) {}

  // Rules come last, since their checks depend on the others.
  Difference Run() && {
    for (const File::Entry& entry : file_.entries) {
      if (place_.Matches(entry.match.value)) Gather(entry);
    }
    for (const auto& property : properties_ | std::views::values)
      At(property.line, [&] { CompareProperty(property.value.first, property.value.second); });
    for (const auto& [name, hold] : file_.holds) {
      // A subject's column of a type that cannot be compared is this table's problem alone.
      const auto wanted = place_.MayBeMeantBy(hold.match)
                              ? ConditionOf(file_, hold, table_.info().layout->schema)
                              : std::nullopt;
      if (wanted) At(hold.line, [&] { CompareHold(name, *wanted); });
    }
    for (const Holds* holds : {&own_.holds, &vanished_.holds}) {
      for (const std::string& name : *holds | std::views::keys) {
        if (!std::ranges::contains(result_.holds, name))
          result_.remarks.push_back(Format("the hold {} is not in the file, and stays", name));
      }
    }
    if (covering_line_) CompareRules(*covering_line_);
    return std::move(result_);
  }

 private:
  void At(int line, const std::function<void()>& work) const try {
    work();
  } catch (const Error& error) {
    if (IsStoreTrouble(error)) throw;
    throw file_.At(
        line, Error(error.kind(), error.error_class(),
                    Format("{}: {}", around_.catalog.DisplayName(place_.address), error.what())));
  }

  void Disagree(int line, int earlier, std::string_view about) const {
    At(line, [&] {
      throw BadUsage("INVALID_RETENTION_FILE",
                     "This disagrees with line {} about {}, and both match the table.", earlier,
                     about);
    });
  }

  void Gather(const File::Entry& entry) {
    for (const auto& [key, value] : entry.properties) {
      const auto own = PropertyIn(format_, key);
      if (!own) continue;
      const auto& first =
          properties_.try_emplace(Lower(*own), std::pair(*own, value.value), value.line)
              .first->second;
      if (first.value.second != value.value) Disagree(value.line, first.line, key);
    }
    if (!entry.rules) return;
    if (covering_line_ && rules_.empty() != entry.rules->empty())
      Disagree(entry.match.line, *covering_line_, "whether rows are kept for ever");
    covering_line_ = entry.match.line;
    for (const auto& [name, rule] : *entry.rules) {
      const auto& first = rules_.emplace(name, rule).first->second;
      if (!IsSameRule(first.value, rule.value)) Disagree(rule.line, first.line, "the rule " + name);
    }
  }

  Properties After() const { return result_.change.AppliedTo(table_.info().properties); }

  void CompareProperty(const std::string& key, const std::string& value) {
    const Properties& before = table_.info().properties;
    ChangeProperties with_it = result_.change;
    with_it.set.merge(sql::CheckChange(table_, {.set = {{key, value}}}).set);
    // A format may store the value in another spelling, or not at all.
    const auto stored = FindProperty(table_.PreviewProperties(with_it), key);
    const auto old = FindProperty(before, key);
    if (stored == old) return;
    result_.change = std::move(with_it);
    result_.edits.push_back(old ? Format("change {} from {} to {}", key, *old, value)
                                : Format("set {} to {}", key, value));
  }

  // The file can widen a hold, but never frees a row.
  void CompareHold(const std::string& name, const std::string& wanted) {
    result_.holds.push_back(name);
    const bool is_there = own_.holds.contains(name) && !vanished_.holds.contains(name);
    if (is_there && Covers(own_.holds.at(name), wanted)) {
      if (!Covers(wanted, own_.holds.at(name)))
        result_.remarks.push_back(
            Format("the hold {} is wider than in the file, and stays so", name));
      return;
    }
    std::string condition = wanted;
    for (const Holds* holds : {&own_.holds, &vanished_.holds}) {
      if (holds->contains(name) && !Covers(condition, holds->at(name)))
        condition += " OR " + ToSql(Tokenize(holds->at(name)));
    }
    const Tokens tokens = Tokenize(condition);
    result_.change.set[Format("{}{}", property::kHoldPrefix, name)] =
        around_.queries.StoredHold(tokens, table_.info().layout->schema);
    result_.edits.push_back(
        Format("{} hold {}: {}", is_there ? "widen" : "set", name, Summarize(tokens)));
  }

  static std::string Summarize(TokenSpan condition) {
    constexpr size_t kMostTokens = 40;
    return Redact(condition.first(std::min(condition.size(), kMostTokens))) +
           (condition.size() > kMostTokens ? " …" : "");
  }

  void Add(ChangeProperties step) {
    step = sql::CheckChange(table_, std::move(step));
    ChangeProperties& change = result_.change;
    change.unset.append_range(step.unset);
    change.set.merge(step.set);
    std::erase_if(change.unset, [&](const std::string& key) { return change.set.contains(key); });
  }

  void CompareRules(int covering_line) {
    const Properties after = After();
    const Duration retention = IntervalProperty(result_.change.set, format_.retention_property)
                                   .value_or(table_.file_retention());
    const bool changes_lead =
        LeadDays(after, retention) != LeadDays(table_.info().properties, table_.file_retention());
    std::erase_if(rules_, [&](const auto& rule) {
      const RuleClause& clause = rule.second.value;
      const bool agrees =
          own_.rules.contains(rule.first) && !vanished_.rules.contains(rule.first) &&
          IsSameRule(clause, own_.rules.at(rule.first)) && !(clause.is_deadline && changes_lead);
      if (agrees) own_.rules.erase(rule.first);
      return agrees;
    });
    // Each new rule is checked beside those before it, so that a clash is blamed on one line.
    own_.rules.merge(vanished_.rules);
    for (const auto& [name, text] : own_.rules) {
      ChangeProperties step;
      EraseRule(name, step);
      At(rules_.contains(name) ? rules_.at(name).line : covering_line, [&] { Add(step); });
      if (!rules_.contains(name)) result_.edits.push_back(Format("drop rule {}: {}", name, text));
    }
    const auto active = RulesAndHolds::Of(table_.info().properties).rules;
    for (const auto& [name, rule] : rules_) {
      At(rule.line, [&] {
        ChangeProperties step;
        StoreRule(name, rule.value, after, retention, table_.info().layout->schema, step);
        Add(step);
        CheckRule(table_, around_.context, After(), name);
      });
      const std::string text = rule.value.ToString();
      result_.edits.push_back(
          active.contains(name) && active.at(name) != text
              ? Format("change rule {} from {} to {}", name, active.at(name), text)
              : Format("set rule {}: {}", name, text));
    }
  }

  const File& file_;
  const LakeTable& place_;
  const Table& table_;
  const QueryContext& around_;
  const TableFormat& format_ = *FindFormat(table_.info().format);
  RulesAndHolds own_ = RulesAndHolds::Of(table_.info().properties);
  RulesAndHolds vanished_ = ReadVanished(table_, around_.context.store);

  // What the matching entries ask for. Properties are by their name in lower case.
  std::map<std::string, OnLine<std::pair<std::string, std::string>>> properties_;
  std::map<std::string, OnLine<RuleClause>> rules_;
  std::optional<int> covering_line_;
  Difference result_;
};

}  // namespace

Difference Difference::Of(const File& file, const LakeTable& place, const Table& table,
                          const QueryContext& around) {
  return Comparison(file, place, table, around).Run();
}

}  // namespace lakesweep::retention
