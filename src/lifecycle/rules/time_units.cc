#include "lifecycle/rules/time_units.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "expr/binder.h"
#include "expr/casts.h"
#include "expr/operators.h"
#include "lifecycle/rules/row_values.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

// `@` stands for the column. Of those that fit equally well, the first is suggested.
constexpr auto kCandidates = std::to_array<std::string_view>({
    "to_date(@, 'yyyyMMdd')",
    "to_date(@, 'yyyy-MM-dd')",
    "to_date(@, 'yyyy/MM/dd')",
    "to_timestamp(@, 'yyyyMMddHH')",
    "to_timestamp(@, 'yyyy-MM-dd-HH')",
    "to_timestamp(@, 'yyyyMMddHHmmss')",
    "timestamp_seconds(@)",
    "timestamp_millis(@)",
    "timestamp_micros(@)",
    "to_timestamp(@)",
    "timestamp_seconds(bigint(@))",
    "timestamp_millis(bigint(@))",
    "timestamp_micros(bigint(@))",
    "timestamp_micros(bigint(@) DIV 1000)",
    "date_from_unix_date(@)",
    "to_date(@, 'dd.MM.yyyy')",
    "to_date(@, 'dd/MM/yyyy')",
    "to_date(@, 'MM/dd/yyyy')",
});

int64_t StartOf(int year, Type type) {
  const Instant start = std::chrono::sys_days(std::chrono::year(year) / 1 / 1);
  return type == Type::kDate ? ToDays(start) : ToMicros(start);
}

bool IsPlausible(const expr::Datum& time, Type type) {
  return !time.is_null() && time.integer() >= StartOf(1980, type) &&
         time.integer() < StartOf(2201, type);
}

// The values of `value` in rows from all over the table.
std::vector<expr::Datum> Sample(const Table& table, const Context& context, const expr::Expr& value,
                                expr::Expr where) {
  constexpr size_t kFiles = 16;
  constexpr int64_t kRows = 10'000;
  const Predicate wanted = Predicate::Over(table.info().layout->schema, std::move(where));
  const std::vector<LiveFile> all = table.SelectFiles({.predicate = &wanted});
  std::vector<LiveFile> files;
  int64_t rows = 0;
  for (size_t i = 0, count = std::min(all.size(), kFiles); i < count; ++i)
    rows += files.emplace_back(all[i * all.size() / count]).stored_rows.value_or(kRows);
  BadFiles passed_over;
  return ReadRowValues(table, context, files, value, wanted, passed_over, 1 + (rows / kRows)) |
         std::views::join | std::ranges::to<std::vector>();
}

std::string Fill(std::string_view candidate, const std::string& column) {
  return std::string(candidate).replace(candidate.find('@'), 1, column);
}

// How many of the values the candidate makes plausible times of.
int64_t CountFitting(std::string_view candidate, const Field& type,
                     std::span<const expr::Datum> values) try {
  Schema column = {type};
  column[0].name = "x";
  const expr::RowTime time(expr::Bind(expr::Parse(Tokenize(Fill(candidate, "x"))), {column}),
                           column, "UTC");
  const expr::Expr tried = time.Value();
  return std::ranges::count_if(values, [&](const expr::Datum& value) {
    return IsPlausible(expr::Evaluate(tried, {&value, 1}), time.type());
  });
} catch (const Error&) {
  // It does not take this type.
  return 0;
}

// A sentence. Empty if no candidate fits most of the values.
std::string NameFitting(const std::string& column, const Field& type,
                        std::span<const expr::Datum> values) {
  const auto counts = kCandidates | std::views::transform([&](std::string_view candidate) {
                        return CountFitting(candidate, type, values);
                      }) |
                      std::ranges::to<std::vector>();
  const size_t best = std::ranges::max_element(counts) - counts.begin();
  if (2 * counts[best] <= std::ssize(values)) return "";
  std::string fitting = Fill(kCandidates.at(best), column);
  // Days up to the 12th do not tell the last two apart.
  if (best + 2 == counts.size() && counts.back() == counts[best])
    fitting += " or " + Fill(kCandidates.back(), column);
  return Format(" Its values fit {}.", fitting);
}

expr::Expr HasValue(const expr::Expr& column) { return expr::MakeNot(expr::MakeIsNull(column)); }

bool IsGuarded(const Rule& rule, const Properties& properties) {
  return rule.reads_number && BoolProperty(properties, property::kAllowImplausibleTimes) != true;
}

// The rule's time and raw value in some of its rows that have either.
std::vector<expr::Datum> SampleTimes(const Table& table, const Context& context, const Rule& rule) {
  using enum expr::Expr::Kind;
  const expr::Expr time = rule.time.Value();
  const expr::Expr raw = rule.raw_value.value_or(time);
  return Sample(table, context, expr::MakeCall("struct", {time, raw}),
                expr::MakeLogical(
                    kAnd, {expr::MakeLogical(kOr, {HasValue(raw), HasValue(time)}), rule.applies}));
}

}  // namespace

void RequirePlausibleTimes(const Table& table, const Context& context, const Properties& properties,
                           const Rule& rule) {
  const bool is_guarded = IsGuarded(rule, properties);
  const bool is_text = rule.raw_value && rule.raw_value->type.type == Type::kString;
  if (!is_text && !is_guarded) return;
  const std::vector<expr::Datum> rows = SampleTimes(table, context, rule);
  std::vector<expr::Datum> values;
  int64_t unparsed = 0;
  int64_t implausible = 0;
  for (const expr::Datum& row : rows) {
    const expr::Datum& time = row.items()[0];
    if (!row.items()[1].is_null()) values.push_back(row.items()[1]);
    if (is_text && time.is_null()) {
      ++unparsed;
    } else if (is_guarded && !IsPlausible(time, rule.time.type())) {
      ++implausible;
    }
  }
  const bool looks_wrong = 2 * implausible > std::ssize(rows) - unparsed;
  if (!looks_wrong && 2 * unparsed <= std::ssize(rows)) return;
  const std::string fitting =
      rule.raw_value ? NameFitting(rule.raw_value_name, rule.raw_value->type, values) : "";
  if (!looks_wrong) {
    return context.reporter.Warn(
        Format("{}: most values of {} do not parse under the rule {}, and so never expire.{}",
               table.info().root, rule.raw_value_name, rule.name, fitting));
  }
  throw InRule(rule.name,
               Refused("RULE_IMPLAUSIBLE_TIMES",
                       "Most times that {} gives are before 1980 or after 2200, so its unit looks "
                       "wrong.{} If those times are right, set {} to true.",
                       ToSql(rule.clause.time), fitting, property::kAllowImplausibleTimes));
}

void RequireStillPlausible(const Table& table, const Context& context, const Rule& rule) {
  const Properties& properties = PropertiesInForce(table, context);
  if (!IsGuarded(rule, properties)) return;
  const Predicate ancient = Predicate::Over(
      table.info().layout->schema,
      expr::MakeLogical(expr::Expr::Kind::kAnd,
                        {rule.time.IsBefore(StartOf(1980, rule.time.type())), rule.applies}));
  if (table.SelectFiles({.predicate = &ancient}).empty()) return;
  // Times after 2200, such as a customary "never", endanger no row.
  int64_t lead_of_ancient = 0;
  for (const expr::Datum& row : SampleTimes(table, context, rule)) {
    const expr::Datum& time = row.items()[0];
    if (!time.is_null())
      lead_of_ancient += time.integer() < StartOf(1980, rule.time.type()) ? 1 : -1;
  }
  if (lead_of_ancient > 0) RequirePlausibleTimes(table, context, properties, rule);
}

std::string SuggestTime(const Table& table, const Context& context, const RuleClause& clause) try {
  const expr::Expr bare = expr::Bind(expr::Parse(clause.time), {table.info().layout->schema});
  const bool is_text = bare.type.type == Type::kString;
  if (!expr::IsColumnPath(bare) || (!is_text && !expr::IsNumber(bare.type.type))) return "";
  const std::string column = ToSql(clause.time);
  std::string fitting =
      NameFitting(column, bare.type, Sample(table, context, bare, HasValue(bare)));
  if (!fitting.empty()) return fitting;
  return Format(" Write one such as {} or {}.", Fill(kCandidates[0], column),
                Fill(is_text ? "to_timestamp(@)" : "timestamp_millis(@)", column));
} catch (const Error&) {
  // The error that this would add to says what is wrong.
  return "";
}

}  // namespace lakesweep
