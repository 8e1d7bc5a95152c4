#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/properties.h"
#include "expr/cursor.h"
#include "table/alteration.h"

namespace lakesweep {

// The name of the rule that `DELETE ROWS …` sets without one.
inline constexpr const char* kDefaultRule = "default";

// A rule as it is written, such as `DELETE ROWS 30 DAYS AFTER ts WHERE region = 'EU'`.
struct RuleClause {
  enum class Unit : uint8_t { kHours, kDays, kWeeks, kMonths, kYears };

  static bool ComesNext(const Cursor& in);
  static RuleClause Take(Cursor& in);
  static RuleClause Parse(std::string_view text);

  // Parse gives the same clause for it.
  std::string ToString() const;
  // For logs and receipts: `30 days after ts`, without the literals of the condition.
  std::string Describe() const;
  std::string DescribeAge() const;

  // The column's name, if the time is nothing more than that.
  std::optional<std::string> plain_column() const;
  // Whether it has Databricks' own form, and so can be stored in its properties.
  bool is_auto_ttl() const;
  // The least that the age can be.
  Duration shortest_age() const;
  // The columns and fields that tell which rows it takes.
  std::vector<ColumnPath> ReadPaths() const;
  // Their top-level columns.
  std::vector<std::string> ReadColumns() const;

  // Empty if it deletes rows.
  std::vector<ColumnPath> cleared;
  // WITHIN: the age says when the bytes must be gone.
  bool is_deadline = false;
  int64_t count = 0;
  Unit unit = Unit::kDays;
  Tokens time;
  Tokens where;
  std::vector<ColumnPath> key;
};

// By the rule's name.
using RuleClauses = std::map<std::string, RuleClause>;

// Whether one is the other, or a field inside it.
bool Overlap(const ColumnPath& left, const ColumnPath& right);
// The name of a rule, hold, principal or alert, in lower case. Nothing if it is not allowed.
std::optional<std::string> ToLabel(std::string_view text);
inline constexpr std::string_view kLabelAdvice =
    "this name takes 1 to 100 letters, digits and _-.@";

}  // namespace lakesweep
