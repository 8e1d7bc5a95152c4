#include "lifecycle/rules/rule_copy.h"

#include <ranges>

#include "base/text.h"
#include "lifecycle/rules/rule_properties.h"
#include "table/own_files.h"

namespace lakesweep {
namespace {

Location CopyFile(const Table& table) { return OwnFile(table.info().root, "rules.json"); }

RulesAndHolds ReadCopy(const Table& table, ObjectStore& store) try {
  RulesAndHolds copy;
  ReadOwnFile(store, CopyFile(table), [&](const Json& content) {
    content.at("rules").get_to(copy.rules);
    content.at("holds").get_to(copy.holds);
  });
  return copy;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kDamaged) throw;
  throw Damaged(error.error_class(),
                "{} It is the copy of the table's rules and holds. Check with SHOW TBLPROPERTIES "
                "that none is missing, and delete it; the next pass writes it again.",
                error.what());
}

bool Has(const Holds& texts, const Holds::value_type& wanted) {
  return texts.contains(wanted.first) && texts.at(wanted.first) == wanted.second;
}

// Returns whether `edit` changed it.
bool EditCopy(const Table& table, ObjectStore& store,
              const std::function<void(RulesAndHolds&)>& edit) {
  const RulesAndHolds before = ReadCopy(table, store);
  RulesAndHolds after = before;
  edit(after);
  if (after == before) return false;
  WriteOwnFileIfAllowed(store, CopyFile(table), {{"rules", after.rules}, {"holds", after.holds}});
  return true;
}

// Databricks' properties are there for any engine to change.
bool IsOursToChange(const std::string& name, const Properties& properties) {
  return FindProperty(properties, Format("{}{}", property::kRulePrefix, name)).has_value();
}

void Forget(std::span<const std::string> keys, RulesAndHolds& copy) {
  for (const std::string& key : keys) {
    if (const auto rule = RuleOfProperty(key)) copy.rules.erase(*rule);
    if (IsHoldKey(key)) copy.holds.erase(key.substr(property::kHoldPrefix.size()));
  }
}

// The copy first loses the rules and holds of the properties `replaced`.
void WriteCopy(Table& table, const Context& context, std::span<const std::string> replaced) try {
  RulesAndHolds added = RulesAndHolds::Of(table.info().properties);
  const bool is_written = EditCopy(table, context.store, [&](RulesAndHolds& copy) {
    Forget(replaced, copy);
    // What another engine has changed keeps its earlier text here, until we set or drop it.
    std::erase_if(added.holds, [&](const auto& hold) { return !copy.holds.insert(hold).second; });
    std::erase_if(added.rules, [&](const auto& rule) {
      if (!IsOursToChange(rule.first, table.info().properties))
        return !copy.rules.insert_or_assign(rule.first, rule.second).second;
      return !copy.rules.insert(rule).second;
    });
  });
  if (!is_written || added.empty()) return;
  // One that was dropped or replaced while we wrote must not pass for vanished.
  table.Refresh();
  const RulesAndHolds now = RulesAndHolds::Of(table.info().properties);
  EditCopy(table, context.store, [&](RulesAndHolds& copy) {
    std::erase_if(copy.rules, [&](const auto& rule) {
      return Has(added.rules, rule) && !Has(now.rules, rule);
    });
    std::erase_if(copy.holds, [&](const auto& hold) {
      return Has(added.holds, hold) && !now.holds.contains(hold.first);
    });
  });
} catch (const Error& error) {
  context.reporter.Warn(Format("The copy of the rules and holds of {} is out of date: {}",
                               table.info().root, error.what()));
}

std::string ListNames(std::string_view noun, const std::map<std::string, std::string>& texts) {
  return Format("the {}{} {}", noun, texts.size() == 1 ? "" : "s",
                Join({std::from_range, texts | std::views::keys}, ", "));
}

}  // namespace

RulesAndHolds RulesAndHolds::Of(const Properties& properties) {
  RulesAndHolds own{.holds = ReadHolds(properties)};
  for (const auto& [key, value] : properties) {
    if (const auto name = RuleOfProperty(key)) own.rules[*name] = value;
  }
  try {
    for (const StoredRule& rule : ReadStoredRules(properties))
      own.rules[rule.name] = rule.clause.ToString();
  } catch (const Error&) {
    // A malformed rule has not vanished, and whoever applies it says what is wrong.
    return own;
  }
  return own;
}

std::string RulesAndHolds::DescribeNames() const {
  std::vector<std::string> parts;
  if (!rules.empty()) parts.push_back(ListNames("rule", rules));
  if (!holds.empty()) parts.push_back(ListNames("hold", holds));
  return Join(parts, " and ");
}

RulesAndHolds ReadVanished(const Table& table, ObjectStore& store) {
  const RulesAndHolds own = RulesAndHolds::Of(table.info().properties);
  RulesAndHolds vanished = ReadCopy(table, store);
  std::erase_if(vanished.rules, [&](const auto& rule) {
    return IsOursToChange(rule.first, table.info().properties) ? Has(own.rules, rule)
                                                               : own.rules.contains(rule.first);
  });
  std::erase_if(vanished.holds, [&](const auto& hold) { return Has(own.holds, hold); });
  return vanished;
}

RulesAndHolds ConfirmVanished(Table& table, ObjectStore& store) {
  if (ReadVanished(table, store).empty()) return {};
  table.Refresh();
  return ReadVanished(table, store);
}

std::string ExplainVanished(const RulesAndHolds& vanished) {
  return Format(
      "{} vanished from the table's properties, as after another engine's CREATE OR REPLACE or "
      "RESTORE. A vanished hold still binds, and a vanished rule deletes nothing. Set each again, "
      "or drop it, with lakesweep; SHOW RULES and SHOW HOLDS have their text",
      vanished.DescribeNames());
}

void UpdateCopy(Table& table, const Context& context) { WriteCopy(table, context, {}); }

void AlterWithCopy(Table& table, const ChangeProperties& change, const Context& context) {
  // What is dropped, and the text that a rule had, leaves the copy first, so that it never passes
  // for vanished. What is set enters it last, so that a vanished hold binds until its successor has
  // been committed.
  const RulesAndHolds set = RulesAndHolds::Of(change.set);
  std::vector<std::string> dropped = change.unset;
  std::erase_if(dropped, [&](const std::string& key) {
    const auto rule = RuleOfProperty(key);
    return rule ? set.rules.contains(*rule) : !IsHoldKey(key);
  });
  if (!dropped.empty() || !set.rules.empty()) {
    table.Require(Access::kAlter);
    EditCopy(table, context.store, [&](RulesAndHolds& copy) {
      Forget(dropped, copy);
      std::erase_if(copy.rules, [&](const auto& rule) {
        return set.rules.contains(rule.first) && !Has(set.rules, rule);
      });
    });
  }
  table.Alter(change);
  if (dropped.empty() && set.empty()) return;
  // A pass may have put the dropped ones back meanwhile.
  dropped.append_range(change.set | std::views::keys);
  WriteCopy(table, context, dropped);
}

void UpdateCopyAfterRestore(Table& table, const Context& context) {
  WriteCopy(table, context, std::array{std::string(property::kExpireInDays)});
}

}  // namespace lakesweep
