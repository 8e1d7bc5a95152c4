#pragma once

#include <string>
#include <vector>

#include "expr/row_time.h"
#include "lifecycle/context.h"
#include "lifecycle/rules/rule_properties.h"

namespace lakesweep {

// A rule that is bound to its table's columns. Its expressions are over the table's schema.
struct Rule {
  // Throws, naming the rule, if it does not fit the columns.
  static Rule Bind(const StoredRule& stored, const Properties& properties, const Schema& schema,
                   Duration file_retention);

  bool clears() const { return !clause.cleared.empty(); }
  // The rows that it has expired by `now`, without those that BY KEY adds. A row whose cleared
  // columns are NULL already is not among them.
  expr::Expr ExpiredAt(Instant now) const;
  // The rows whose time does not parse. Nothing if there can be none.
  std::optional<expr::Expr> Unparsed(expr::TryResult how) const;
  // The time, in the terms of its type, below which a row has expired by `now`.
  int64_t LimitAt(Instant now) const;
  // A value of the time as an instant. A reading is taken as if in UTC.
  Instant ToInstant(int64_t value) const;
  // When a row of that time expires.
  Instant ExpiryOf(Instant instant) const;

  std::string name;
  RuleClause clause;
  expr::RowTime time;
  // The column or field that the time reads first, of those that hold numbers or else text.
  std::optional<expr::Expr> raw_value;
  std::string raw_value_name;
  // Whether any part of the time is a number that comes from the row.
  bool reads_number = false;
  // TRUE for the rows that the rule is about.
  expr::Expr applies;
  // For BY KEY: the key's parts.
  std::vector<expr::Expr> key;
  TimeZone zone;
  // How long before its age is reached a row expires. It is 0 without WITHIN.
  Duration lead{0};
  // How long after a row has expired its bytes are overdue.
  Duration grace{0};
};

// Its properties, or those that a dry run assumes.
const Properties& PropertiesInForce(const Table& table, const Context& context);
// Throws unless all of them can be applied to the table as it is.
std::vector<Rule> ReadRules(const Table& table, const Properties& properties);
// The checks of ReadRules that need no table.
std::vector<Rule> BindRules(const Properties& properties, const Schema& schema,
                            Duration file_retention);

// `error` with the rule's name before it. The default rule goes unnamed.
Error InRule(const std::string& name, const Error& error);

}  // namespace lakesweep
