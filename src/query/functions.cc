#include "query/functions.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep {
namespace {

// These mean the same in both engines.
constexpr auto kSame = std::to_array<std::string_view>({
    "abs",        "avg",    "ceil",       "ceiling",   "char_length", "coalesce", "contains",
    "count",      "day",    "dayofmonth", "dayofyear", "floor",       "greatest", "hour",
    "if",         "ifnull", "instr",      "last_day",  "lcase",       "least",    "length",
    "lower",      "lpad",   "make_date",  "max",       "md5",         "min",      "minute",
    "mod",        "month",  "nullif",     "quarter",   "repeat",      "replace",  "reverse",
    "round",      "rpad",   "second",     "sign",      "sum",         "ucase",    "upper",
    "weekofyear", "year",
});

// `$1` to `$3` stand for the arguments, each at most once, so that nesting cannot multiply them.
struct Rewrite {
  std::string_view name;
  size_t arity;
  std::string_view pattern;
};

constexpr auto kRewrites = std::to_array<Rewrite>({
    {"add_months", 2, "CAST(CAST($1 AS DATE) + to_months($2) AS DATE)"},
    {"array_contains", 2, "has_element($1, $2)"},
    {"date_add", 2, "(CAST($1 AS DATE) + CAST($2 AS INTEGER))"},
    {"date_sub", 2, "(CAST($1 AS DATE) - CAST($2 AS INTEGER))"},
    {"date_trunc", 2, "date_trunc($1, CAST($2 AS TIMESTAMPTZ))"},
    {"datediff", 2, "date_diff('day', CAST($2 AS DATE), CAST($1 AS DATE))"},
    {"dayofweek", 1, "(dayofweek($1) + 1)"},
    {"endswith", 2, "ends_with($1, $2)"},
    {"isnan", 1, "coalesce(isnan($1), false)"},
    {"isnotnull", 1, "(($1) IS NOT NULL)"},
    {"isnull", 1, "(($1) IS NULL)"},
    {"ltrim", 1, "ltrim($1, ' ')"},
    {"nvl", 2, "coalesce($1, $2)"},
    {"rtrim", 1, "rtrim($1, ' ')"},
    {"size", 1, "len($1)"},
    {"startswith", 2, "starts_with($1, $2)"},
    {"substr", 2, "text_part($1, $2, 4294967295)"},
    {"substr", 3, "text_part($1, $2, $3)"},
    {"timestamp_micros", 1, "CAST(make_timestamp(CAST($1 AS BIGINT)) AS TIMESTAMPTZ)"},
    {"timestamp_millis", 1, "CAST(epoch_ms(CAST($1 AS BIGINT)) AS TIMESTAMPTZ)"},
    {"timestamp_seconds", 1, "to_timestamp($1)"},
    {"timestampadd", 3,
     "(CAST($3 AS TIMESTAMPTZ) + CAST('1 ' || $1 AS INTERVAL) * CAST($2 AS DOUBLE))"},
    {"timestampdiff", 3, "date_sub($1, CAST($2 AS TIMESTAMPTZ), CAST($3 AS TIMESTAMPTZ))"},
    {"to_date", 1, "CAST($1 AS DATE)"},
    {"to_timestamp", 1, "CAST($1 AS TIMESTAMPTZ)"},
    {"trim", 1, "trim($1, ' ')"},
    {"unix_micros", 1, "epoch_us($1)"},
    {"unix_millis", 1, "epoch_ms($1)"},
    {"unix_timestamp", 1, "CAST(floor(epoch(CAST($1 AS TIMESTAMPTZ))) AS BIGINT)"},
    {"weekday", 1, "(isodow($1) - 1)"},
});

std::string Fill(std::string_view pattern, std::span<const std::string> arguments) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    text += pattern[i] == '$' ? arguments[pattern[++i] - '1'] : std::string(1, pattern[i]);
  }
  return text;
}

std::string List(std::span<const std::string> items, std::string_view separator = ", ") {
  return Join({items.begin(), items.end()}, separator);
}

// `{a: b, c: d}`.
std::string Pairs(std::span<const std::string> items) {
  std::vector<std::string> pairs;
  for (size_t i = 0; i + 1 < items.size(); i += 2) pairs.push_back(items[i] + ": " + items[i + 1]);
  return "{" + List(pairs) + "}";
}

std::string DuckType(const Field& field) {
  std::vector<std::string> parts;
  parts.reserve(field.children.size());
  for (const Field& child : field.children) {
    parts.push_back((field.type == Type::kStruct ? Quote(child.name, '"') + " " : "") +
                    DuckType(child));
  }
  switch (field.type) {
    case Type::kTimestamp:
      return "TIMESTAMPTZ";
    case Type::kTimestampNtz:
      return "TIMESTAMP";
    case Type::kVoid:
      return "INTEGER";
    case Type::kArray:
      return parts.at(0) + "[]";
    case Type::kMap:
      return "MAP(" + List(parts) + ")";
    case Type::kStruct:
      return "STRUCT(" + List(parts) + ")";
    default:
      return TypeName(field);
  }
}

}  // namespace

std::optional<std::string> TranslateCall(std::string_view name,
                                         std::span<const std::string> arguments) {
  if (name == "substring") name = "substr";
  if (std::ranges::contains(kSame, name)) return Format("{}({})", name, List(arguments));
  for (const Rewrite& rewrite : kRewrites) {
    if (rewrite.name == name && rewrite.arity == arguments.size())
      return Fill(rewrite.pattern, arguments);
  }
  if (const auto type = ParseSimpleType(name); type && arguments.size() == 1) {
    return TranslateCast("CAST", arguments[0], *type);
  }
  // DuckDB's own concat passes over nulls.
  if (name == "concat") return "((" + List(arguments, ") || (") + "))";
  if (name == "array") return "[" + List(arguments) + "]";
  if (name == "map" && arguments.size() % 2 == 0) return "MAP " + Pairs(arguments);
  if (name == "named_struct" && arguments.size() % 2 == 0) return Pairs(arguments);
  return std::nullopt;
}

bool IsKnownFunction(std::string_view name) {
  return std::ranges::any_of(std::array{1UZ, 2UZ, 3UZ}, [&](size_t arity) {
    return TranslateCall(name, std::vector<std::string>(arity)).has_value();
  });
}

std::string TranslateCast(std::string_view verb, const std::string& value, const Field& type) {
  std::string_view helper;
  if (IsInteger(type.type)) helper = "whole_part";
  if (type.type == Type::kString) helper = "as_text";
  return Format("{}({}({}) AS {})", verb, helper, value, DuckType(type));
}

std::string_view FunctionDefinitions() {
  // Spark cuts a fraction off where DuckDB rounds it, and shows no offset on a timestamp. The
  // one-element list names the argument, so that its text is not repeated.
  return R"(
    CREATE MACRO text_of(x) AS TRY_CAST(x AS VARCHAR);
    CREATE MACRO whole_part(x) AS list_transform([x], lambda v: CASE
      WHEN typeof(v) IN ('FLOAT', 'DOUBLE') THEN text_of(trunc(TRY_CAST(v AS DOUBLE))::HUGEINT)
      WHEN typeof(v) = 'BOOLEAN' THEN text_of(TRY_CAST(v AS INTEGER))
      WHEN typeof(v) LIKE 'DECIMAL%' THEN split_part(text_of(v), '.', 1)
      WHEN typeof(v) LIKE 'TIMESTAMP%' THEN text_of(floor(epoch(TRY_CAST(v AS TIMESTAMP)))::BIGINT)
      ELSE regexp_replace(text_of(v), '[.eExXbB_]', '?') END)[1];
    CREATE MACRO has_element(items, x) AS list_transform([{l: items, x: x}], lambda v: CASE
      WHEN list_contains(v.l, v.x) THEN true
      WHEN list_count(v.l) = len(v.l) AND v.x IS NOT NULL THEN false END)[1];
    CREATE MACRO text_part(x, start, size) AS list_transform(
      [{x: x, p: start::BIGINT, n: size::BIGINT}], lambda v: list_transform(
      [if(v.p < 0, length(v.x) + v.p, if(v.p = 0, 0, v.p - 1))], lambda skipped:
      v.x[greatest(skipped, 0) + 1 : if(skipped + v.n < 0, 0, skipped + v.n)])[1])[1];
    CREATE MACRO as_text(x) AS list_transform([x], lambda v: CASE
      WHEN typeof(v) = 'TIMESTAMP WITH TIME ZONE' THEN text_of(TRY_CAST(v AS TIMESTAMP))
      ELSE text_of(v) END)[1];
    CREATE MACRO spark_range(stop) AS TABLE (SELECT range AS id FROM range(stop)),
      (start, stop) AS TABLE (SELECT range AS id FROM range(start, stop)),
      (start, stop, step) AS TABLE (SELECT range AS id FROM range(start, stop, step)))";
}

}  // namespace lakesweep
