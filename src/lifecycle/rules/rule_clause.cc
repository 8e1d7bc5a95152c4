#include "lifecycle/rules/rule_clause.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "expr/parser.h"

namespace lakesweep {
namespace {

struct AgeUnit {
  std::string_view name;
  std::chrono::hours shortest;
};

// In the order of RuleClause::Unit.
constexpr auto kAgeUnits = std::to_array<AgeUnit>({{"hour", std::chrono::hours(1)},
                                                   {"day", std::chrono::days(1)},
                                                   {"week", std::chrono::days(7)},
                                                   {"month", std::chrono::days(28)},
                                                   {"year", std::chrono::days(365)}});

std::vector<ColumnPath> TakePaths(Cursor& in) {
  std::vector<ColumnPath> paths;
  in.Expect("(");
  do {
    const int line = in.Peek().line;
    const ColumnPath path = in.TakeDottedName();
    if (std::ranges::any_of(paths, [&](const ColumnPath& other) { return Overlap(path, other); }))
      throw SyntaxError(line, Join(path, ".") + " is given twice");
    paths.push_back(path);
  } while (in.Accept(","));
  in.Expect(")");
  return paths;
}

std::string WritePaths(const std::vector<ColumnPath>& paths) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string> written;
  for (ColumnPath path : paths) {
    for (std::string& name : path) {
      if (IsDigit(name[0]) || !std::ranges::all_of(name, is_plain)) name = Quote(name, '`');
    }
    written.push_back(Join(path, "."));
  }
  return "(" + Join(written, ", ") + ")";
}

void TakeAge(Cursor& in, RuleClause& rule) {
  const int line = in.Peek().line;
  rule.is_deadline = in.Accept("WITHIN");
  rule.count = in.TakeWholeNumber();
  const auto* unit = std::ranges::find_if(kAgeUnits, [&](const AgeUnit& known) {
    return in.Peek().Is(known.name) || in.Peek().Is(Format("{}s", known.name));
  });
  if (unit == kAgeUnits.end()) throw in.Unexpected("HOURS, DAYS, WEEKS, MONTHS or YEARS");
  in.Take();
  rule.unit = static_cast<RuleClause::Unit>(unit - kAgeUnits.begin());
  if (rule.count > std::chrono::days(kMaxDays) / unit->shortest)
    throw SyntaxError(line, Format("the limit is {} days", kMaxDays));
}

}  // namespace

bool RuleClause::ComesNext(const Cursor& in) {
  return in.Sees("DELETE ROWS") || in.Sees("CLEAR COLUMNS") || in.Sees("CLEAR COLUMN");
}

RuleClause RuleClause::Take(Cursor& in) {
  if (!ComesNext(in)) throw in.Unexpected("DELETE ROWS or CLEAR COLUMNS");
  const Token& verb = in.Take();
  in.Take();
  RuleClause rule;
  if (verb.Is("CLEAR")) rule.cleared = TakePaths(in);
  TakeAge(in, rule);
  in.Expect("AFTER");
  rule.time.assign_range(expr::TakeExpression(in));
  while (true) {
    if (rule.where.empty() && in.Accept("WHERE")) {
      rule.where.assign_range(expr::TakeExpression(in));
    } else if (rule.key.empty() && in.Accept("BY KEY")) {
      if (!rule.cleared.empty()) throw SyntaxError(verb.line, "BY KEY goes only with DELETE ROWS");
      rule.key = TakePaths(in);
    } else {
      return rule;
    }
  }
}

RuleClause RuleClause::Parse(std::string_view text) {
  const Tokens tokens = Tokenize(text);
  Cursor in(tokens);
  RuleClause rule = Take(in);
  in.Accept(";");
  if (!in.done()) throw in.Unexpected("WHERE, BY KEY or the end of the rule");
  return rule;
}

std::string RuleClause::DescribeAge() const {
  return Count(count, kAgeUnits.at(std::to_underlying(unit)).name);
}

std::string RuleClause::ToString() const {
  std::string text = Format(
      "{} {}{} AFTER {}", cleared.empty() ? "DELETE ROWS" : "CLEAR COLUMNS " + WritePaths(cleared),
      is_deadline ? "WITHIN " : "", Upper(DescribeAge()), ToSql(time));
  if (!where.empty()) text += " WHERE " + ToSql(where);
  return key.empty() ? text : text + " BY KEY " + WritePaths(key);
}

std::string RuleClause::Describe() const {
  std::string text = cleared.empty() ? "" : "clear " + WritePaths(cleared) + " ";
  text += Format("{}{} after {}", is_deadline ? "within " : "", DescribeAge(), ToSql(time));
  if (!where.empty()) text += " where " + Redact(where);
  return key.empty() ? text : text + " by key " + WritePaths(key);
}

std::optional<std::string> RuleClause::plain_column() const {
  return time.size() == 1 && time[0].is_name() ? std::optional(time[0].text) : std::nullopt;
}

bool RuleClause::is_auto_ttl() const {
  return unit == Unit::kDays && plain_column() && cleared.empty() && where.empty() && key.empty();
}

Duration RuleClause::shortest_age() const {
  const std::chrono::days of_years(unit == Unit::kMonths ? count / 12 * 365 : 0);
  return of_years + ((unit == Unit::kMonths ? count % 12 : count) *
                     kAgeUnits.at(std::to_underlying(unit)).shortest);
}

std::vector<ColumnPath> RuleClause::ReadPaths() const {
  std::vector<ColumnPath> paths = expr::NamedPaths(expr::Parse(time));
  if (!where.empty()) paths.append_range(expr::NamedPaths(expr::Parse(where)));
  paths.append_range(key);
  return paths;
}

std::vector<std::string> RuleClause::ReadColumns() const {
  return {std::from_range,
          ReadPaths() | std::views::transform([](const ColumnPath& path) { return path[0]; })};
}

bool Overlap(const ColumnPath& left, const ColumnPath& right) {
  return std::ranges::all_of(std::views::zip_transform(EqualsIgnoreCase, left, right),
                             std::identity());
}

std::optional<std::string> ToLabel(std::string_view text) {
  constexpr size_t kMaxBytes = 100;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-.@").contains(static_cast<char>(c));
  };
  if (text.empty() || text.size() > kMaxBytes || !std::ranges::all_of(text, is_plain))
    return std::nullopt;
  return Lower(text);
}

}  // namespace lakesweep
