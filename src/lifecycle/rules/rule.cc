#include "lifecycle/rules/rule.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "expr/binder.h"
#include "expr/calendar.h"
#include "expr/casts.h"
#include "expr/operators.h"
#include "lifecycle/rewrite/dry_run.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

using expr::Expr;
using expr::Syntax;

Expr BindPath(const ColumnPath& path, const Schema& schema) {
  if (FindPath(schema, path).empty()) {
    throw Failed("AUTO_TTL_COLUMN_DOES_NOT_EXIST_ERROR",
                 "{} is not a column of the table, nor a field of a struct.", Join(path, "."));
  }
  Expr bound = expr::Bind({Syntax::Kind::kName, path[0]}, {schema});
  for (const std::string& name : path | std::views::drop(1))
    bound = expr::MakeMember(std::move(bound), name);
  return bound;
}

// Spark fails on `to_date(20260901)`. In a rule it can mean only one thing.
void ReadWholeNumbersAsDates(Syntax& node, const Schema& schema) {
  for (Syntax& arg : node.args) ReadWholeNumbersAsDates(arg, schema);
  if (node.kind == Syntax::Kind::kCall && node.name == "to_date" && node.args.size() == 1 &&
      IsInteger(expr::Bind(node.args[0], {schema}).type.type))
    node.args.push_back({.type = {.type = Type::kString}, .value = {std::string("yyyyMMdd")}});
}

void RequireColumns(const RuleClause& clause, const Schema& schema) {
  for (const ColumnPath& path : clause.ReadPaths()) {
    if (FindField(schema, path[0]) != nullptr ||
        IsAmong(Lower(path[0]), "current_date current_timestamp"))
      continue;
    std::vector<std::string> candidates;
    for (const Field& field : schema) {
      if (IsTime(field.type)) candidates.push_back(field.name);
    }
    throw Failed("AUTO_TTL_COLUMN_DOES_NOT_EXIST_ERROR",
                 "The policy's column {} is not a column of the table. Its date and time columns "
                 "are: {}.",
                 path[0], candidates.empty() ? "it has none" : Join(candidates, ", "));
  }
}

bool HasNumber(const Expr& node) {
  return !node.is_literal() &&
         (expr::IsNumber(node.type.type) || std::ranges::any_of(node.args, HasNumber));
}

void BindTime(Rule& rule, const Properties& properties, const Schema& schema) {
  Syntax syntax = expr::Parse(rule.clause.time);
  ReadWholeNumbersAsDates(syntax, schema);
  Expr time = expr::Bind(syntax, {schema});
  if (!IsTime(time.type.type)) {
    throw Failed("AUTO_TTL_INVALID_COLUMN_TYPE",
                 "The policy's column {} is a {}. Choose a DATE, TIMESTAMP or TIMESTAMP_NTZ, or an "
                 "expression that gives one.",
                 ToSql(rule.clause.time), TypeName(time.type));
  }
  if (time.is_literal())
    throw Failed("AUTO_TTL_INVALID_COLUMN_TYPE", "The time must come from a column of the table.");
  expr::RequireUncollated(time, schema);
  rule.reads_number = HasNumber(time);
  rule.time = {std::move(time), schema,
               FindProperty(properties, property::kTimeZone).value_or("UTC")};

  for (const ColumnPath& path : expr::NamedPaths(syntax)) {
    const auto fields = FindPath(schema, path);
    const Type type = fields.empty() ? Type::kVoid : fields.back()->type;
    const bool has_number = rule.raw_value && expr::IsNumber(rule.raw_value->type.type);
    if (has_number || (!expr::IsNumber(type) && (type != Type::kString || rule.raw_value)))
      continue;
    rule.raw_value = BindPath(path, schema);
    rule.raw_value_name = Join(path, ".");
  }
}

void RequireNotRead(const ColumnPath& cleared, std::span<const Rule> rules) {
  for (const Rule& reader : rules) {
    if (std::ranges::none_of(reader.clause.ReadPaths(),
                             [&](const ColumnPath& read) { return Overlap(read, cleared); }))
      continue;
    throw Refused("RULE_CANNOT_CLEAR_COLUMN", "The rule {} reads {}, so it cannot be cleared.",
                  reader.name, Join(cleared, "."));
  }
}

void RequireClearable(const Table& table, const ColumnPath& path) {
  const TableInfo& info = table.info();
  const auto fields = FindPath(info.layout->schema, path);
  if (std::ranges::contains(info.partition_columns, fields[0]->name))
    throw Refused("RULE_CANNOT_CLEAR_COLUMN", "The table is partitioned by {}.", fields[0]->name);
  // A file that lacks such a field would go on showing the default.
  if (std::ranges::any_of(fields, [&](const Field* field) {
        return field->id && info.layout->defaults.contains(*field->id);
      }))
    throw Refused("RULE_CANNOT_CLEAR_COLUMN", "{} has an initial default.", Join(path, "."));
  table.RequireClearable(path);
}

Instant AddCalendarMonths(Instant reading, int64_t months) {
  const int64_t days = ToDays(reading);
  return reading + std::chrono::days(expr::AddMonths(days, months).value_or(days) - days);
}

int64_t MonthsOf(const RuleClause& clause) {
  if (clause.unit == RuleClause::Unit::kYears) return 12 * clause.count;
  return clause.unit == RuleClause::Unit::kMonths ? clause.count : 0;
}

}  // namespace

Rule Rule::Bind(const StoredRule& stored, const Properties& properties, const Schema& schema,
                Duration file_retention) try {
  const RuleClause& clause = stored.clause;
  Rule rule{.name = stored.name,
            .clause = clause,
            .zone = ZoneProperty(properties, property::kTimeZone).value_or(TimeZone()),
            .grace = std::chrono::days(BufferDays(properties)) + file_retention};
  if (clause.is_deadline) {
    const std::chrono::days lead(stored.lead_days.value_or(LeadDays(properties, file_retention)));
    rule.grace = rule.lead = std::min<Duration>(lead, clause.shortest_age());
  }
  RequireColumns(clause, schema);
  BindTime(rule, properties, schema);

  std::vector<Expr> tests = {clause.where.empty()
                                 ? expr::MakeTruth(true)
                                 : expr::Bind(expr::Parse(clause.where), {schema})};
  expr::RequireUncollated(tests[0], schema);
  std::vector<Expr> has_value;
  for (const ColumnPath& path : clause.cleared) {
    has_value.push_back(expr::MakeNot(expr::MakeIsNull(BindPath(path, schema))));
    if (!FindPath(schema, path).back()->nullable)
      throw Refused("RULE_CANNOT_CLEAR_COLUMN", "{} is NOT NULL.", Join(path, "."));
  }
  if (rule.clears()) tests.push_back(expr::MakeLogical(Expr::Kind::kOr, std::move(has_value)));
  rule.applies = expr::MakeLogical(Expr::Kind::kAnd, std::move(tests));

  for (const ColumnPath& path : clause.key) {
    const Field& type = rule.key.emplace_back(BindPath(path, schema)).type;
    expr::RequireUncollated(rule.key.back(), schema);
    if (type.type >= Type::kVoid)
      throw Failed("DATATYPE_MISMATCH", "The key {} is a {}. Name its fields.", type.name,
                   TypeName(type));
  }
  return rule;
} catch (const Error& error) {
  throw InRule(stored.name, error);
}

int64_t Rule::LimitAt(Instant now) const {
  const int64_t months = MonthsOf(clause);
  Instant cutoff = now + lead - clause.shortest_age();
  Instant reading = zone.ReadingsBefore(cutoff);
  if (months > 0) {
    reading = AddCalendarMonths(zone.ReadingsBefore(now + lead), -months);
    cutoff = zone.EarliestInstantOf(reading);
  }
  if (time.type() == Type::kTimestamp) return ToMicros(cutoff);
  if (time.type() == Type::kTimestampNtz) return ToMicros(reading);
  // A date counts from its midnight.
  return std::chrono::ceil<std::chrono::days>(reading).time_since_epoch().count();
}

Expr Rule::ExpiredAt(Instant now) const {
  if (applies.is_literal() && applies.value.is_true()) return time.IsBefore(LimitAt(now));
  return expr::MakeLogical(Expr::Kind::kAnd, {time.IsBefore(LimitAt(now)), applies});
}

std::optional<Expr> Rule::Unparsed(expr::TryResult how) const {
  return time.Fails(how).transform(
      [&](const Expr& fails) { return expr::MakeLogical(Expr::Kind::kAnd, {fails, applies}); });
}

Instant Rule::ToInstant(int64_t value) const {
  const int64_t unit = time.type() == Type::kDate ? kMicrosPerDay : 1;
  const int64_t limit = kMaxDays * (kMicrosPerDay / unit);
  return FromMicros(std::clamp(value, -limit, limit) * unit);
}

Instant Rule::ExpiryOf(Instant instant) const {
  const int64_t months = MonthsOf(clause);
  return (months > 0 ? AddCalendarMonths(instant, months) : instant + clause.shortest_age()) - lead;
}

const Properties& PropertiesInForce(const Table& table, const Context& context) {
  const bool is_assumed = context.dry_run != nullptr && context.dry_run->properties();
  return is_assumed ? *context.dry_run->properties() : table.info().properties;
}

std::vector<Rule> BindRules(const Properties& properties, const Schema& schema,
                            Duration file_retention) {
  std::vector<Rule> rules;
  for (const StoredRule& stored : ReadStoredRules(properties))
    rules.push_back(Rule::Bind(stored, properties, schema, file_retention));
  for (const Rule& rule : rules) {
    try {
      for (const ColumnPath& path : rule.clause.cleared) RequireNotRead(path, rules);
    } catch (const Error& error) {
      throw InRule(rule.name, error);
    }
  }
  return rules;
}

std::vector<Rule> ReadRules(const Table& table, const Properties& properties) {
  std::vector<Rule> rules =
      BindRules(properties, table.info().layout->schema, table.file_retention());
  for (const Rule& rule : rules) {
    try {
      for (const ColumnPath& path : rule.clause.cleared) RequireClearable(table, path);
    } catch (const Error& error) {
      throw InRule(rule.name, error);
    }
  }
  return rules;
}

Error InRule(const std::string& name, const Error& error) {
  if (name == kDefaultRule) return error;
  return {error.kind(), error.error_class(), Format("Rule {}: {}", name, error.what())};
}

}  // namespace lakesweep
