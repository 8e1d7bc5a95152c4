#include "query/subquery_checks.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include <arrow/array.h>
#include <arrow/table.h>

#include "base/json.h"
#include "base/text.h"
#include "expr/literals.h"

namespace lakesweep {
namespace {

// In `SELECT a AS x FROM k WHERE x = 1`, DuckDB takes `x` for the alias, and Spark for the outer
// table's column. The same goes for a table's alias.
bool HidesOuterColumn(TokenSpan query, size_t at, const Schema& inner, const Schema& outer) {
  const Token& alias = query[at];
  if (!alias.is_name() || FindField(outer, alias.text) == nullptr ||
      FindField(inner, alias.text) != nullptr)
    return false;
  const Token& before = query[at - 1];
  if ((before.kind == Token::Kind::kSymbol && !before.Is(")")) ||
      before.IsAny({"select", "distinct", "where", "on", "having", "by", "and", "or", "not", "when",
                    "then", "else", "case", "between", "like"}))
    return false;
  int depth = 0;
  for (size_t i = at + 1; i < query.size() && depth >= 0; ++i) {
    if (depth == 0 && query[i].IsAny({"group", "order", "union", "except", "intersect"})) break;
    depth += static_cast<int>(query[i].Is("(")) - static_cast<int>(query[i].Is(")"));
    const bool is_qualified =
        query[i - 1].Is(".") || (i + 1 < query.size() && query[i + 1].Is("."));
    if (query[i].is_name() && EqualsIgnoreCase(query[i].text, alias.text) && !is_qualified)
      return true;
  }
  return false;
}

// The rest reads the nodes of a plan from DuckDB's `json_serialize_plan`.

const Json& TypeOf(const Json& node) {
  static const Json kUnknown = {{"id", ""}};
  if (node.contains("return_type")) return node["return_type"];
  return node.contains("value") ? node["value"].at("type") : kUnknown;
}

std::string TypeNameOf(const Json& node) { return TypeOf(node).at("id"); }
int ScaleOf(const Json& node) {
  return TypeNameOf(node) == "DECIMAL" ? TypeOf(node).at("type_info").at("scale").get<int>() : 0;
}
bool IsExactNumber(std::string_view type) {
  return IsAmong(type, "TINYINT SMALLINT INTEGER BIGINT HUGEINT DECIMAL");
}
bool IsAddedCast(const Json& node) {
  return node.value("expression_class", "") == "BOUND_CAST" && !node.value("try_cast", false);
}

// Whether it casts a literal that the new type holds without rounding.
bool IsLossless(const Json& cast) {
  const Json& child = cast.at("child");
  const Json value = child.value("/value/value"_json_pointer, Json());
  const std::string text = value.is_string() ? std::string(Trim(JsonText(value))) : DumpJson(value);
  const auto written = ParseNumber<double>(text);
  if (!written) return false;
  const double number = *written / std::pow(10, ScaleOf(child));
  if (TypeNameOf(cast) == "FLOAT") return static_cast<float>(number) == number;
  const size_t point = text.find('.');
  return text.find_first_of("eE") == std::string::npos &&
         (point == std::string::npos ||
          std::cmp_less_equal(text.size() - point - 1, ScaleOf(cast)));
}

Error Mismatch(std::string_view what) {
  return Failed("DATATYPE_MISMATCH", "A subquery {}.", what);
}

// `function` is the one that takes the node as an argument, if any.
void CheckCast(const Json& cast, std::string_view function) {
  const std::string from = TypeNameOf(cast.at("child"));
  const std::string to = TypeNameOf(cast);
  const bool is_number = IsExactNumber(from) || IsAmong(from, "FLOAT DOUBLE");
  if ((from == "VARCHAR" && (IsExactNumber(to) || to == "FLOAT") && !IsLossless(cast)) ||
      (is_number && to == "VARCHAR" && function != "||"))
    throw Mismatch("mixes text with a number. Add a CAST");
  if (IsExactNumber(from) && to == "FLOAT" && !IsLossless(cast))
    throw Mismatch("mixes a FLOAT with another kind of number. Cast it to DOUBLE");
  if (is_number && to == "BOOLEAN") throw Mismatch("takes a number for a condition");
  if (from == "DECIMAL" && function == "/") throw Mismatch("divides decimals. Cast them to DOUBLE");
}

void CheckPlan(const Json& node, std::string_view function) {
  if (!node.is_structured()) return;
  std::string name(function);
  if (node.is_object()) {
    if (IsAddedCast(node)) CheckCast(node, function);
    name = node.value("expression_class", "") == "BOUND_FUNCTION" ? node.value("name", "") : "";
    if (name == "-" && node.at("arguments").back().at("id") == "DATE")
      throw Mismatch("subtracts one date from another. Use datediff");
  }
  for (const Json& part : node) CheckPlan(part, name);
}

}  // namespace

void RequireSameReading(TokenSpan query, const Schema& inner, const Schema& outer) {
  const auto has = [&](std::string_view symbol) {
    return std::ranges::any_of(query, [&](const Token& token) { return token.Is(symbol); });
  };
  if (has("~") || (has("|") && has("&")))
    throw Refused("UNSUPPORTED_SQL", "A subquery cannot use ~, or both | and &.");
  for (size_t i = 1; i + 1 < query.size(); ++i) {
    if (query[i - 1].IsAny({"timestampdiff", "datediff", "date_diff"}) &&
        expr::TimeUnit::Find(query[i + 1].text).value_or(expr::TimeUnit()).months > 0)
      throw Refused("UNSUPPORTED_SQL", "A subquery cannot count the months between two times.");
    if (!HidesOuterColumn(query, i, inner, outer)) continue;
    throw Refused("UNSUPPORTED_SQL",
                  "Line {}: in a subquery, {} is both an alias and a column of the outer table. "
                  "Choose another alias.",
                  query[i].line, query[i].text);
  }
}

void RequireSameCasts(DuckDb::Connection& connection, const std::string& sql) {
  // As TRY_CAST, the casts that were asked for stand out from those that DuckDB adds.
  std::string marked = sql;
  RE2::GlobalReplace(&marked, R"(\bCAST\()", "TRY_CAST(");
  const auto result =
      connection.Run(Format("SELECT json_serialize_plan({})::VARCHAR", Quote(marked, '\'')));
  const Json plan =
      ParseJson(static_cast<const arrow::StringArray&>(*result->column(0)->chunk(0)).GetView(0),
                "A subquery");
  if (plan.value("error", true)) throw Mismatch("compares values of different types. Add a CAST");
  CheckPlan(plan, "");
}

}  // namespace lakesweep
