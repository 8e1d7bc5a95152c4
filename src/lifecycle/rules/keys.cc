#include "lifecycle/rules/keys.h"

#include <algorithm>
#include <ranges>

#include "expr/operators.h"
#include "lifecycle/rules/row_values.h"

namespace lakesweep {
namespace {

expr::Expr AllOf(std::vector<expr::Expr> tests) {
  return expr::MakeLogical(expr::Expr::Kind::kAnd, std::move(tests));
}

void Deduplicate(std::vector<expr::Datum>& keys) {
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  keys.shrink_to_fit();
}

// Whether a row has the key of a live row that `where` selects, which must have no NULL in it.
// `handles` gets the files that have such rows.
expr::Expr HasKeyOf(const Table& table, const Context& context, const Rule& rule, expr::Expr where,
                    BadFiles& bad_files, std::vector<std::string>& handles) {
  const Predicate wanted = Predicate::Over(table.info().layout->schema, std::move(where));
  const auto files =
      table.SelectFiles({.predicate = &wanted, .zoneless = ZonelessTime::kLatestAnywhere});
  const expr::Expr whole = rule.key.size() == 1 ? rule.key[0] : expr::MakeCall("struct", rule.key);
  std::vector<expr::Datum> keys;
  for (auto&& [file, found] : std::views::zip(
           files, ReadRowValues(table, context, files, whole, wanted, bad_files, 1, Deduplicate))) {
    if (!found.empty()) handles.push_back(file.handle);
    keys.append_range(found | std::views::as_rvalue);
  }
  // Statistics can rule out files by each part of a key, but not by the whole.
  std::vector<expr::Expr> tests;
  for (size_t i = 0; rule.key.size() > 1 && i < rule.key.size(); ++i) {
    const auto part = [&](const expr::Datum& key) { return key.items()[i]; };
    tests.push_back(expr::MakeInSet(rule.key[i], rule.key[i].type,
                                    {std::from_range, keys | std::views::transform(part)}));
  }
  tests.push_back(expr::MakeInSet(whole, whole.type, std::move(keys)));
  return AllOf(std::move(tests));
}

}  // namespace

ExpiredKeys ExpiredKeys::Read(const Table& table, const Context& context, const Rule& rule,
                              Instant now, const Predicate* held, BadFiles& bad_files) {
  std::vector<expr::Expr> tests = {rule.ExpiredAt(now)};
  for (const expr::Expr& part : rule.key) tests.push_back(expr::MakeNot(expr::MakeIsNull(part)));
  ExpiredKeys keys{.marks_key = AllOf(std::move(tests)), .waits_for_hold = expr::MakeTruth(false)};
  keys.has_key = HasKeyOf(table, context, rule, keys.marks_key, bad_files, keys.handles);
  if (held == nullptr || keys.empty()) return keys;

  // A held row that has expired itself keeps its key known.
  std::vector<std::string> unused;
  const expr::Expr stays =
      AllOf({keys.has_key, held->BoundTo(table.info().layout->schema), IsNotTrue(keys.marks_key)});
  keys.waits_for_hold =
      AllOf({keys.marks_key, HasKeyOf(table, context, rule, stays, bad_files, unused)});
  return keys;
}

expr::Expr AllExpiredAt(const Table& table, const Context& context, const Rule& rule, Instant now,
                        BadFiles& bad_files) {
  if (rule.key.empty()) return rule.ExpiredAt(now);
  return expr::MakeLogical(
      expr::Expr::Kind::kOr,
      {rule.ExpiredAt(now),
       ExpiredKeys::Read(table, context, rule, now, nullptr, bad_files).has_key});
}

expr::Expr IsNotTrue(expr::Expr test) {
  return expr::MakeNot(expr::MakeCoalesce(expr::MoveAll(std::move(test), expr::MakeTruth(false))));
}

}  // namespace lakesweep
