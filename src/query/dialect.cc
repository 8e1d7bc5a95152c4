#include "query/dialect.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "query/functions.h"

namespace lakesweep {
namespace {

using Kind = Token::Kind;

bool IsKeyword(const Token& word) {
  return word.IsAny({"all",       "and",    "any",      "as",      "asc",    "between", "by",
                     "case",      "desc",   "distinct", "else",    "end",    "except",  "exists",
                     "false",     "filter", "from",     "group",   "having", "ilike",   "in",
                     "intersect", "is",     "join",     "lateral", "like",   "limit",   "not",
                     "null",      "offset", "on",       "or",      "order",  "over",    "qualify",
                     "select",    "some",   "then",     "true",    "union",  "using",   "values",
                     "when",      "where",  "with"});
}

bool IsUnit(const Token& word) {
  std::string name = Lower(word.text);
  if (name.ends_with('s')) name.pop_back();
  return word.kind == Kind::kWord &&
         (name == "year" || name == "quarter" || name == "month" || ParseInterval("1 " + name));
}

Error Unsupported(const Token& token, std::string_view what, std::string_view advice) {
  return Refused("UNSUPPORTED_SQL", "Line {}: {} is not supported here. {}", token.line, what,
                 advice);
}

std::string Number(const Token& token) {
  const std::string text = Lower(token.text);
  const size_t end = text.find_last_of("0123456789.") + 1;
  const std::string digits = text.substr(0, end);
  const std::string suffix = text.substr(end);
  if (suffix == "d") return digits + "::DOUBLE";
  if (suffix == "f") return "CAST(" + digits + " AS FLOAT)";
  return suffix == "l" ? digits + "::BIGINT" : digits;
}

// What follows the word INTERVAL: `1 DAY 2 HOURS`, `'1' DAY` or `'1 day'`.
std::string Interval(Cursor& in) {
  std::string text;
  for (size_t sign = in.Peek().Is("-") ? 1 : 0;
       IsUnit(in.Peek(sign + 1)) && !in.Peek(sign).is_name(); sign = in.Peek().Is("-") ? 1 : 0) {
    if (in.Peek(sign).kind == Kind::kSymbol) break;
    if (sign > 0) text += in.Take().text;
    text += in.Take().text + " ";
    text += in.Take().text + " ";
  }
  if (text.empty()) text = in.TakeString();
  return "CAST(" + Quote(text, '\'') + " AS INTERVAL)";
}

std::string TruncationUnit(const Token& function, TokenSpan argument) {
  Token unit = argument.size() == 1 && argument[0].kind == Kind::kString ? argument[0] : Token();
  unit.kind = Kind::kWord;
  if (unit.IsAny({"yyyy", "yy"})) return "'year'";
  if (unit.IsAny({"mm", "mon"})) return "'month'";
  if (unit.Is("dd")) return "'day'";
  if (IsUnit(unit)) return Quote(unit.text, '\'');
  throw Unsupported(function, "this unit", "Write one such as 'MONTH' or 'DAY'.");
}

std::string Pattern(const Token& verb, Cursor& in) {
  if (in.Peek().kind != Kind::kString || in.Peek(1).Is("||")) {
    throw Unsupported(verb, "a computed pattern", "Write it as one string.");
  }
  const std::string pattern = in.Take().text;
  // DuckDB's operator matches the whole text, and Spark's any part of it.
  if (verb.IsAny({"rlike", "regexp"})) {
    return "SIMILAR TO " + Quote("(?s:.*)(?:" + pattern + ")(?s:.*)", '\'');
  }
  return Format("{} {}{}", verb.text, Quote(pattern, '\''),
                in.Peek().Is("escape") ? "" : R"( ESCAPE '\')");
}

}  // namespace

Schema NamedColumns(TokenSpan tokens, Schema columns) {
  std::set<std::string> names;
  for (const Token& token : tokens) {
    if (token.is_name()) names.insert(Lower(token.text));
  }
  std::erase_if(columns, [&](const Field& column) { return !names.contains(Lower(column.name)); });
  return columns;
}

void Dialect::Declare(const Schema& columns) {
  for (const Field& column : columns) {
    declared_.push_back(column);
    fields_.emplace(Lower(column.name), column.type);
    if (column.type == Type::kMap && column.children.at(1).type == Type::kString)
      text_maps_.insert(Lower(column.name));
    Declare(column.children);
  }
}

std::string Dialect::Translate(TokenSpan tokens) const {
  std::string sql;
  Token before;
  for (Cursor in(tokens); !in.done();) {
    const Token& token = in.Peek();
    if (!sql.empty()) sql += ' ';
    if (token.kind == Kind::kSymbol) {
      sql += Symbol(in, before);
    } else if (token.kind == Kind::kNumber) {
      sql += Number(in.Take());
    } else if (token.kind == Kind::kString) {
      sql += Quote(in.Take().text, '\'');
    } else if (token.kind == Kind::kQuotedName || before.Is(".")) {
      sql += Quote(in.Take().text, '"');
    } else if (before.IsAny({"as", "with"}) && in.Peek(1).Is("(")) {
      sql += in.Take().text;  // An alias with its column names.
    } else {
      sql += Word(in);
    }
    before = token;
  }
  return sql;
}

std::string Dialect::Word(Cursor& in) const {
  const Token& word = in.Take();
  const Token& next = in.Peek();
  const bool is_field = fields_.contains(Lower(word.text));
  if (word.IsAny({"like", "ilike", "rlike", "regexp"})) return Pattern(word, in);
  const bool is_clause = next.kind == Kind::kNumber || next.IsAny({"(", "by"});
  const bool may_be_column =
      is_field && !is_clause && word.IsAny({"filter", "group", "limit", "offset", "order"});
  if (IsKeyword(word) && !may_be_column) return word.text;
  if (word.Is("interval") &&
      (!is_field || next.kind == Kind::kString || next.kind == Kind::kNumber)) {
    return Interval(in);
  }
  if (next.kind == Kind::kString) {
    if (word.Is("x")) return "unhex(" + Quote(in.Take().text, '\'') + ")";
    const auto type = ParseSimpleType(word.text);
    if (type && IsTime(type->type))
      return TranslateCast("CAST", Quote(in.Take().text, '\''), *type);
  }
  if (word.Is("div") && !is_field) {
    if (purpose_ == Purpose::kDeciding)
      throw Unsupported(word, "DIV", "Use CAST(a / b AS BIGINT).");
    return "//";
  }
  if (next.Is("(")) return Call(word, in.TakeBracketed());
  if (is_field) return Quote(word.text, '"');
  return word.IsAny({"current_timestamp", "current_date"}) ? Now(word) : word.text;
}

std::string Dialect::Call(const Token& name, TokenSpan inside) const {
  if (name.IsAny({"cast", "try_cast"})) return Cast(name, inside);
  if (inside.empty() && name.IsAny({"now", "current_timestamp", "current_date", "getdate"})) {
    return Now(name);
  }
  if (name.IsAny({"concat", "string"}))
    RequireSameText(inside, {Type::kFloat, Type::kDouble, Type::kTimestamp});
  std::string function = Lower(name.text);
  std::vector<std::string> arguments;
  const auto pieces = SplitTokens(inside, ",");
  arguments.reserve(pieces.size());
  for (const TokenSpan piece : pieces) arguments.push_back(Translate(piece));
  if (pieces.size() == 3 && pieces[0].size() == 1 && IsUnit(pieces[0][0])) {
    if (name.IsAny({"datediff", "date_diff"})) function = "timestampdiff";
    if (name.IsAny({"dateadd", "date_add"})) function = "timestampadd";
    if (function.starts_with("timestamp")) arguments[0] = Quote(pieces[0][0].text, '\'');
  }
  if (name.IsAny({"sum", "avg"}) && inside.size() >= 4 && inside.back().Is("]") &&
      IsTextMap(inside[inside.size() - 4])) {
    arguments.back() += "::DOUBLE";
  }
  if (name.Is("date_trunc") && pieces.size() == 2) arguments[0] = TruncationUnit(name, pieces[0]);
  if (auto translated = TranslateCall(function, arguments)) return *std::move(translated);
  if (function == "range") function = "spark_range";
  if (purpose_ == Purpose::kDeciding && function != "spark_range") {
    throw Unsupported(name, Format("the function {}", name.text),
                      "It may not mean what it does in Spark; docs/predicates.md says which do.");
  }
  return Format("{}({})", function, Join(arguments, ", "));
}

std::string Dialect::Cast(const Token& verb, TokenSpan inside) const {
  const auto pieces = SplitTokens(inside, "as");
  if (pieces.size() != 2) throw SyntaxError(verb.line, "expected CAST(value AS type)");
  Cursor type(pieces[1]);
  const Field target = type.TakeType();
  type.ExpectEnd();
  if (target.type == Type::kString) RequireSameText(pieces[0], {Type::kFloat, Type::kDouble});
  return TranslateCast(Upper(verb.text), Translate(pieces[0]), target);
}

std::string Dialect::Symbol(Cursor& in, const Token& before) const {
  if (in.Peek().Is("(")) return "(" + Translate(in.TakeBracketed()) + ")";
  if (in.Peek().Is("[")) {
    const std::string subscript = Subscript(in.TakeBracketed(), before);
    // Spark takes text for a number where one is needed, and queries of metrics rely on that.
    const bool as_number = in.Peek().IsAny({"+", "-", "*", "/"}) ||
                           (in.Peek().IsAny({"<", "<=", ">", ">=", "=", "!=", "<>"}) &&
                            in.Peek(1).kind == Kind::kNumber);
    return subscript +
           (as_number && IsTextMap(before) && purpose_ == Purpose::kReading ? "::DOUBLE" : "");
  }
  const Token& symbol = in.Take();
  if (symbol.Is("||"))
    RequireSameText(Tokens{before, in.Peek()}, {Type::kFloat, Type::kDouble, Type::kTimestamp});
  if (symbol.Is("<=>")) return "IS NOT DISTINCT FROM";
  if (symbol.Is("!")) return "NOT";
  if (symbol.IsAny({"::", "^", "->", ":"})) {
    throw Unsupported(symbol, "the operator " + symbol.text, "Use CAST or a function.");
  }
  if (!symbol.IsAny({"=", "==", "!=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "||",
                     "&", "|", "~", ",", "."})) {
    throw SyntaxError(symbol.line, Format("'{}' is not expected", symbol.text));
  }
  return symbol.text;
}

// Spark counts an array's elements from 0 and DuckDB from 1, but they agree on a map's keys.
std::string Dialect::Subscript(TokenSpan inside, const Token& before) const {
  const std::string index = Translate(inside);
  if (inside.size() == 1 && inside[0].kind == Kind::kString) return "[" + index + "]";
  const auto [first, last] = fields_.equal_range(before.is_name() ? Lower(before.text) : "");
  const auto all_are = [&](Type type) {
    return first != last && std::all_of(first, last, [&](auto& f) { return f.second == type; });
  };
  if (all_are(Type::kMap)) return "[" + index + "]";
  const bool is_plain = inside.size() == 1 && ParseNumber<uint32_t>(index);
  if (all_are(Type::kArray) && (is_plain || purpose_ == Purpose::kReading))
    return "[(" + index + ") + 1]";
  throw Unsupported(before, "this subscript",
                    "Apply a plain key or position directly to a map or array column.");
}

// The two engines spell these types' values differently.
void Dialect::RequireSameText(TokenSpan value, std::initializer_list<Type> types) const {
  if (purpose_ == Purpose::kReading) return;
  for (const Token& token : value) {
    const auto [first, last] = fields_.equal_range(token.is_name() ? Lower(token.text) : "");
    if (std::any_of(first, last,
                    [&](auto& field) { return std::ranges::contains(types, field.second); })) {
      throw Unsupported(token, Format("turning {} into text", token.text), "Compare its value.");
    }
  }
}

bool Dialect::IsTextMap(const Token& name) const {
  return name.is_name() && text_maps_.contains(Lower(name.text));
}

std::string Dialect::Now(const Token& function) const {
  if (function.Is("current_date")) return Format("DATE '{}'", FormatDate(now_));
  return Format("TIMESTAMPTZ '{}Z'", FormatTime(now_));
}

}  // namespace lakesweep
