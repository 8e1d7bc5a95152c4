#include "query/guest.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "query/functions.h"

namespace lakesweep {
namespace {

bool MayPrecedeBracket(const Token& name) {
  const bool is_keyword =
      name.IsAny({"all",  "and",    "any",    "as",     "between", "by",     "case",   "distinct",
                  "else", "except", "exists", "filter", "from",    "having", "in",     "intersect",
                  "join", "limit",  "not",    "on",     "or",      "over",   "select", "some",
                  "then", "union",  "using",  "values", "when",    "where"});
  return is_keyword || IsKnownFunction(Lower(name.text)) || name.IsAny({"any_value",
                                                                        "bool_and",
                                                                        "bool_or",
                                                                        "cast",
                                                                        "count_if",
                                                                        "current_date",
                                                                        "current_timestamp",
                                                                        "date_diff",
                                                                        "dateadd",
                                                                        "decimal",
                                                                        "dense_rank",
                                                                        "extract",
                                                                        "first",
                                                                        "first_value",
                                                                        "getdate",
                                                                        "lag",
                                                                        "last",
                                                                        "last_value",
                                                                        "lead",
                                                                        "map_keys",
                                                                        "map_values",
                                                                        "max_by",
                                                                        "median",
                                                                        "min_by",
                                                                        "now",
                                                                        "range",
                                                                        "rank",
                                                                        "row_number",
                                                                        "stddev",
                                                                        "try_cast"});
}

bool NamesDuckDbItself(const Token& token) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"duckdb_", "pg_", "pragma_", "sqlite_", "information_schema", "_lakesweep"});
  const std::string text = Lower(token.text);
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace

void RequireHarmless(TokenSpan query) {
  for (size_t i = 0; i < query.size(); ++i) {
    const Token& token = query[i];
    const auto follows = [&](std::initializer_list<std::string_view> words) {
      return i > 0 && query[i - 1].IsAny(words);
    };
    const bool is_call = token.kind != Token::Kind::kSymbol && i + 1 < query.size() &&
                         query[i + 1].Is("(") && !follows({"as"});
    // These start statements, which DuckDB takes as subqueries too.
    const bool is_statement =
        follows({"("}) && token.IsAny({"show", "describe", "desc", "summarize", "pivot", "unpivot",
                                       "pivot_wider", "pivot_longer", "table"});
    if (NamesDuckDbItself(token) || is_statement || (is_call && !MayPrecedeBracket(token))) {
      throw Refused("PERMISSION_DENIED",
                    "Line {}: {} is not available over HTTP. docs/monitoring.md says what is.",
                    token.line, token.is_name() ? token.text : "this string");
    }
  }
}

}  // namespace lakesweep
