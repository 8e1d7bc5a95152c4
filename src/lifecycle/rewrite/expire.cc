#include "lifecycle/rewrite/expire.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "expr/operators.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/keys.h"
#include "lifecycle/rules/policy.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/rules/time_units.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

using RowsByRule = std::map<std::string, int64_t>;

// Some rules, each with the rows that it is to take.
class Selection {
 public:
  void Add(const Table& table, const Rule& rule, expr::Expr rows) {
    const Schema& schema = table.info().layout->schema;
    RowEdit::Part& part = edit_.parts.emplace_back(
        std::make_shared<Predicate>(Predicate::Over(schema, std::move(rows))));
    for (const ColumnPath& path : rule.clause.cleared) {
      part.cleared.emplace_back(
          std::from_range, FindPath(schema, path) | std::views::transform([](const Field* field) {
                             return field->name;
                           }));
    }
    if (rule.clears()) edit_.kind = RowChange::Kind::kUpdate;
    names_.push_back(rule.name);
    descriptions_.push_back(Describe(rule));
  }

  RewritePlan Plan(const Table& table, const Context& context) const {
    if (names_.empty()) return {.definition_version = table.info().definition_version};
    RewritePlan plan = PlanEdit(table, context, edit_, ZonelessTime::kLatestAnywhere);
    plan.rule_names = names_;
    plan.description = Join(descriptions_, " OR ");
    return plan;
  }

 private:
  static std::string Describe(const Rule& rule) {
    const RuleClause& clause = rule.clause;
    if (rule.name != kDefaultRule || !clause.is_auto_ttl())
      return Format("(rule {}: {})", rule.name, clause.Describe());
    return Format("({} < current_timestamp() - INTERVAL {} DAYS)", clause.time[0].text,
                  (clause.shortest_age() - rule.lead) / std::chrono::days(1));
  }

  RowEdit edit_;
  std::vector<std::string> names_;
  std::vector<std::string> descriptions_;
};

void LeaveOutBadFiles(RewritePlan& plan) {
  plan.LeaveOut([&](const LiveFile& file) { return plan.bad_files.contains(file.handle); });
}

void AddCounts(const RewritePlan& plan, std::span<const int64_t> counts, RowsByRule& rows) {
  for (const auto& [name, count] : std::views::zip(plan.rule_names, counts)) rows[name] += count;
}

// The plans take different rows.
void RequireWithinLimit(const Table& table, const Context& context, std::span<RewritePlan> plans) {
  const auto limit =
      FractionProperty(PropertiesInForce(table, context), property::kMaxDeleteFraction);
  if (!limit) return;
  RowsByRule by_rule;
  for (RewritePlan& plan : plans) {
    AddCounts(plan, CountByPart(table, context, plan, plan.groups, &plan.bad_files), by_rule);
    // Rows that were not counted must not go.
    LeaveOutBadFiles(plan);
  }
  const int64_t expired =
      std::ranges::fold_left(by_rule | std::views::values, int64_t{0}, std::plus());
  if (expired == 0) return;
  RewritePlan all =
      SelectForEdit(table, context, {.parts = {{std::make_shared<Predicate>(Predicate::Always())}}},
                    ZonelessTime::kUtc);
  const int64_t total = CountByPart(table, context, all, all.groups, &all.bad_files).at(0);
  if (static_cast<double>(expired) / static_cast<double>(total) <= *limit) return;
  const std::string shares = DescribeByRule(by_rule, "row");
  throw Refused("AUTO_TTL_MAX_DELETE_FRACTION_EXCEEDED",
                "The policy would {} {} of {}{}, more than {} ({}) allows. Check the policy; if "
                "it is right, raise or unset that property.",
                plans[0].edit.kind == RowChange::Kind::kUpdate ? "clear columns in" : "delete",
                expired, Count(total, "row"), shares.empty() ? "" : " (" + shares + ")",
                property::kMaxDeleteFraction, *limit);
}

// Reads the rules anew, since another writer may have changed them since the last attempt.
std::vector<Rule> RulesToApply(const Table& table, const Context& context, bool clearing) {
  RequirePassesEnabled(table);
  std::vector<Rule> rules = ReadRules(table, PropertiesInForce(table, context));
  // Another engine's RESTORE may have brought back the very rule that it was meant to undo.
  const bool is_assumed = &PropertiesInForce(table, context) != &table.info().properties;
  const auto vanished =
      rules.empty() || is_assumed ? RulesAndHolds() : ReadVanished(table, context.store);
  std::erase_if(rules, [&](const Rule& rule) {
    return rule.clears() != clearing || vanished.rules.contains(rule.name);
  });
  for (const Rule& rule : rules) RequireStillPlausible(table, context, rule);
  return rules;
}

// `last` gets the rows that must wait until this plan has been carried out.
RewritePlan PlanDeletes(const Table& table, const Context& context, std::span<const Rule> rules,
                        Instant now, Selection& last) {
  using enum expr::Expr::Kind;
  std::vector<expr::Expr> taken;
  std::vector<expr::Expr> waiting;
  std::vector<std::string> read_handles;
  std::vector<expr::Expr> held_back;
  std::vector<std::pair<const Rule*, expr::Expr>> markers;
  BadFiles bad_files;
  for (const Rule& rule : rules) {
    taken.push_back(rule.ExpiredAt(now));
    if (rule.key.empty()) continue;
    const auto keys =
        ExpiredKeys::Read(table, context, rule, now, CompileHolds(table, context).get(), bad_files);
    taken.back() = expr::MakeLogical(kOr, {taken.back(), keys.has_key});
    // Also where none was seen: the rows of a file that could not be read must not go either.
    waiting.push_back(keys.marks_key);
    read_handles.append_range(keys.handles);
    held_back.push_back(keys.waits_for_hold);
    if (!keys.empty())
      markers.emplace_back(&rule, expr::MakeLogical(kAnd, {keys.has_key, keys.marks_key}));
  }
  last = {};
  for (const auto& [rule, rows] : markers)
    last.Add(table, *rule,
             expr::MakeLogical(kAnd, {rows, IsNotTrue(expr::MakeLogical(kOr, held_back))}));
  Selection first;
  for (const auto& [rule, rows] : std::views::zip(rules, taken)) {
    first.Add(table, rule,
              waiting.empty()
                  ? rows
                  : expr::MakeLogical(kAnd, {rows, IsNotTrue(expr::MakeLogical(kOr, waiting))}));
  }
  std::array plans = {first.Plan(table, context), last.Plan(table, context)};
  plans[0].read_handles = std::move(read_handles);
  plans[0].bad_files = std::move(bad_files);
  LeaveOutBadFiles(plans[0]);
  RequireWithinLimit(table, context, plans);
  return std::move(plans[0]);
}

void CountUnparsed(const Table& table, const Context& context, std::span<const Rule> rules,
                   StepReport& report) {
  for (const Rule& rule : rules) {
    report.rows_by_rule.try_emplace(rule.name);
    const auto unparsed = rule.Unparsed(expr::kWhetherSeenToFail);
    if (!unparsed) continue;
    const auto rows =
        std::make_shared<Predicate>(Predicate::Over(table.info().layout->schema, *unparsed));
    RewritePlan plan = SelectForEdit(table, context, {.parts = {{rows}}}, ZonelessTime::kUtc);
    if (const int64_t count = CountByPart(table, context, plan, plan.groups, &plan.bad_files).at(0);
        count > 0)
      report.unparsed_by_rule[rule.name] = count;
  }
}

void AddEstimate(const Table& table, const Context& context, const RewritePlan& plan,
                 RowsByRule& rows) {
  constexpr size_t kSampleFiles = 32;
  std::vector<FileGroup> known;
  std::vector<const FileGroup*> open;
  for (const FileGroup& group : plan.groups) {
    if (plan.GoesUnread(group)) {
      known.push_back(group);
    } else {
      open.push_back(&group);
    }
  }
  AddCounts(plan, CountByPart(table, context, plan, known), rows);
  const size_t sampled = std::min(open.size(), kSampleFiles);
  if (sampled == 0) return;
  std::vector<FileGroup> sample;
  sample.reserve(sampled);
  for (size_t i = 0; i < sampled; ++i) sample.push_back(*open[i * open.size() / sampled]);
  std::vector<int64_t> counts = CountByPart(table, context, plan, sample);
  for (int64_t& count : counts) count = count * std::ssize(open) / std::ssize(sample);
  AddCounts(plan, counts, rows);
}

}  // namespace

void RequirePassesEnabled(const Table& table) {
  if (OwnPassSwitch(table.info().properties) != PassSwitch::kDisable) return;
  throw Refused("PREDICTIVE_OPTIMIZATION_DISABLED", "Passes were disabled on the table meanwhile.");
}

void DeleteExpired(Table& table, const Context& context, Instant now, StepReport& report) {
  std::vector<Rule> rules;
  Selection last;
  int64_t definition_version = 0;
  const auto plan_first = [&] {
    rules = RulesToApply(table, context, /*clearing=*/false);
    definition_version = table.info().definition_version;
    return PlanDeletes(table, context, rules, now, last);
  };
  RunRewrite(table, context, plan_first, report);
  // After a change of rules or holds, those rows are left to the next pass.
  const auto is_as_planned = [&] { return table.info().definition_version == definition_version; };
  RunRewrite(
      table, context, [&] { return (is_as_planned() ? last : Selection()).Plan(table, context); },
      report);
  if (is_as_planned()) CountUnparsed(table, context, rules, report);
}

void ClearExpired(Table& table, const Context& context, Instant now, StepReport& report) {
  std::vector<Rule> rules;
  int64_t definition_version = 0;
  const auto plan = [&] {
    rules = RulesToApply(table, context, /*clearing=*/true);
    definition_version = table.info().definition_version;
    Selection selection;
    for (const Rule& rule : rules) selection.Add(table, rule, rule.ExpiredAt(now));
    RewritePlan planned = selection.Plan(table, context);
    RequireWithinLimit(table, context, {&planned, 1});
    return planned;
  };
  RunRewrite(table, context, plan, report);
  if (table.info().definition_version == definition_version)
    CountUnparsed(table, context, rules, report);
}

RowsByRule EstimateRows(const Table& table, const Context& context, std::span<const Rule> rules,
                        Lateness lateness) {
  std::array<Selection, 2> deleting_and_clearing;
  for (const Rule& rule : rules) {
    const Instant now =
        context.clock.Now() - (lateness == Lateness::kOverdue ? rule.grace : Duration(0));
    BadFiles bad_files;
    deleting_and_clearing.at(rule.clears() ? 1 : 0)
        .Add(table, rule, AllExpiredAt(table, context, rule, now, bad_files));
    if (!bad_files.empty()) throw Error(bad_files.begin()->second);
  }
  RowsByRule rows;
  for (const Selection& selection : deleting_and_clearing)
    AddEstimate(table, context, selection.Plan(table, context), rows);
  return rows;
}

}  // namespace lakesweep
