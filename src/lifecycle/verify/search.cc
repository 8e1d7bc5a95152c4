#include "lifecycle/verify/search.h"

#include <algorithm>

#include "expr/operators.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/keys.h"
#include "lifecycle/vacuum/non_live_files.h"

namespace lakesweep {

Search Search::Of(const Table& table, const Context& context,
                  std::shared_ptr<const Predicate> request) {
  Search search{.task = InspectTaskFor(table, {}, CompileHolds(table, context))};
  if (request) {
    search.task.sought.push_back({request});
    search.any = search.any_or_unparsed = std::move(request);
    return search;
  }
  const Schema& schema = table.info().layout->schema;
  const auto any_of = [&](std::vector<expr::Expr> tests) {
    return std::make_shared<Predicate>(
        Predicate::Over(schema, expr::MakeLogical(expr::Expr::Kind::kOr, std::move(tests))));
  };
  search.rules = ReadRules(table, table.info().properties);
  if (search.rules.empty()) return search;

  const Instant now = context.clock.Now();
  const auto held = search.task.held;
  // The files that cannot be read are met again, and reported then.
  BadFiles bad_files;
  std::vector<expr::Expr> expired;
  std::vector<expr::Expr> unparsed;
  std::vector<expr::Expr> waiting;
  for (const Rule& rule : search.rules) {
    // The expiry may have been raised past the declared deadline.
    const Instant late = now - rule.grace;
    expired.push_back(AllExpiredAt(table, context, rule, std::max(now, late), bad_files));
    // A row that goes only for its key is not as old as its own time says.
    expr::Expr time = rule.time.Value();
    if (!rule.key.empty())
      time = expr::MakeCase(expr::MoveAll(rule.ExpiredAt(now), std::move(time), expr::Expr()));
    Sought& sought = search.task.sought.emplace_back(
        any_of({expired.back()}), any_of({AllExpiredAt(table, context, rule, late, bad_files)}),
        std::make_shared<Projection>(Projection::Over(schema, time)));
    if (const auto fails = rule.Unparsed(expr::kWhetherFails))
      sought.unparsed = any_of({unparsed.emplace_back(*fails)});
    if (held && !rule.key.empty())
      waiting.push_back(
          ExpiredKeys::Read(table, context, rule, now, held.get(), bad_files).waits_for_hold);
  }
  search.any = any_of(expired);
  expired.append_range(unparsed);
  search.any_or_unparsed = any_of(expired);
  if (!waiting.empty()) {
    waiting.push_back(held->BoundTo(schema));
    search.task.held = any_of(std::move(waiting));
  }
  return search;
}

}  // namespace lakesweep
