// SET RULE, DROP RULE, SHOW RULES and SHOW HOLDS.

#include <algorithm>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "lifecycle/rewrite/expire.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/rules/rule_copy.h"
#include "sql/property_changes.h"

namespace lakesweep::sql {
namespace {

// For a rule that has just been set.
void AddEstimate(const Table& table, const Rule& rule, const Context& context, Json& row) try {
  row["estimated_expired_rows"] =
      EstimateRows(table, context, {&rule, 1}, Lateness::kExpired)[rule.name];
  for (const std::string& risk : FindDeadlineRisks(table, context, rule))
    context.reporter.Warn(Format("The deadline cannot be kept as things stand: {}.", risk));
} catch (const Error& error) {
  context.reporter.Warn(Format("The policy is set, but a pass would fail: {}", error.ToString()));
}

void AppendTexts(const Table& table, ShowRules::Kind kind, StatementContext& scope,
                 RowBuilder& rows) {
  const bool of_rules = kind == ShowRules::Kind::kRules;
  const auto texts = of_rules ? &RulesAndHolds::rules : &RulesAndHolds::holds;
  const auto append = [&](const std::string& name, const std::string& text,
                          std::string_view status) {
    rows.Append({{"table", scope.catalog.DisplayName(table.info().address)},
                 {"name", name},
                 {of_rules ? "rule" : "condition", text},
                 {"status", status}});
  };
  const RulesAndHolds own = RulesAndHolds::Of(table.info().properties);
  const RulesAndHolds vanished = ReadVanished(table, scope.context.store);
  for (const auto& [name, text] : own.*texts)
    append(name, text, of_rules && vanished.rules.contains(name) ? "suspended" : "active");
  for (const auto& [name, text] : vanished.*texts) append(name, text, "vanished");
}

}  // namespace

Result Execute(const SetRule& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  const std::string name = statement.name.value_or(kDefaultRule);
  const auto before = RulesAndHolds::Of(table->info().properties).rules;
  ChangeProperties change;
  StoreRule(name, statement.clause, table->info().properties, table->file_retention(),
            table->info().layout->schema, change);
  ChangeTableProperties(*table, change, scope);

  const TableInfo& info = table->info();
  Json row = {{"table", scope.catalog.DisplayName(info.address)}, {"rule", name}};
  for (const Rule& rule : ReadRules(*table, info.properties)) {
    if (rule.name != name) continue;
    const RuleClause& clause = rule.clause;
    if (before.contains(name) && before.at(name) != clause.ToString())
      scope.context.reporter.Note(
          Format("This replaces the rule {}: {}", name, DescribeRuleText(before.at(name))));
    row["column"] = clause.plain_column().value_or(ToSql(clause.time));
    if (clause.unit == RuleClause::Unit::kDays || clause.unit == RuleClause::Unit::kWeeks)
      row["expire_in_days"] = (clause.shortest_age() - rule.lead) / std::chrono::days(1);
    AddEstimate(*table, rule, scope.context, row);
  }
  arrow::FieldVector columns = {arrow::field("table", arrow::utf8()),
                                arrow::field("column", arrow::utf8()),
                                arrow::field("expire_in_days", arrow::int64()),
                                arrow::field("estimated_expired_rows", arrow::int64())};
  if (statement.name) columns.insert(columns.begin() + 1, arrow::field("rule", arrow::utf8()));
  RowBuilder rows(columns);
  rows.Append(row);
  return rows.Finish();
}

Result Execute(const DropRule& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  if (!statement.if_exists &&
      !RulesAndHolds::Of(table->info().properties).rules.contains(statement.name) &&
      !ReadVanished(*table, scope.context.store).rules.contains(statement.name))
    throw NotFound("RULE_NOT_FOUND", "The table has no rule {}. SHOW RULES lists its rules.",
                   statement.name);
  ChangeProperties change;
  EraseRule(statement.name, change);
  ChangeTableProperties(*table, change, scope);
  return nullptr;
}

Result Execute(const ShowRules& statement, StatementContext& scope) {
  const auto& text = arrow::utf8();
  RowBuilder rows(
      {arrow::field("table", text), arrow::field("name", text),
       arrow::field(statement.kind == ShowRules::Kind::kRules ? "rule" : "condition", text),
       arrow::field("status", text)});
  if (statement.on) {
    AppendTexts(*scope.Open(*statement.on), statement.kind, scope, rows);
    return rows.Finish();
  }
  for (const Location& address : scope.catalog.home().ListKnown()) {
    if (scope.caller != nullptr &&
        !scope.caller->HasOnAny(Privilege::kSelect, scope.catalog.NamesOf(address)))
      continue;
    try {
      AppendTexts(*scope.catalog.Open(address), statement.kind, scope, rows);
    } catch (const Error& error) {
      scope.context.reporter.Warn(
          Format("{} is left out: {}", scope.catalog.DisplayName(address), error.ToString()));
    }
  }
  return rows.Finish();
}

}  // namespace lakesweep::sql
