#include "retention/hold_conditions.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "expr/casts.h"
#include "table/holds.h"

namespace lakesweep::retention {
namespace {

// Nothing if no value of the type can equal it, as for an address and a column of numbers.
std::optional<std::string> LiteralOf(const std::string& value, const Field& type) {
  static const RE2 kNumber(R"([-+]?\d{1,38}(\.\d+)?)");
  if (expr::IsNumber(type.type))
    return RE2::FullMatch(value, kNumber) ? std::optional(value) : std::nullopt;
  return ToSql(Tokens{{Token::Kind::kString, value}});
}

// Empty if the table has no such field.
std::vector<const Field*> FindSubject(const Schema& schema, const ColumnPath& path) {
  std::vector<const Field*> fields;
  for (const std::string& name : path) {
    if (!fields.empty() && fields.back()->type != Type::kStruct) break;
    fields.push_back(FindField(fields.empty() ? schema : fields.back()->children, name));
    if (fields.back() == nullptr) return {};
  }
  const Field& last = *fields.back();
  if (fields.size() < path.size() && last.type < Type::kVoid) return {};
  if (!last.collated &&
      (IsInteger(last.type) || last.type == Type::kDecimal || last.type == Type::kString))
    return fields;
  throw Refused(
      "UNSUPPORTED_SQL",
      "A hold's subject may be in {}, but lakesweep finds subjects only in text and exact numbers, "
      "outside lists and maps, "
      "and without a collation. Take that column out of subjects, and hold this table with match.",
      Join(path, "."));
}

// As SplitTokens, but not inside a CASE.
std::vector<TokenSpan> SplitByOr(TokenSpan tokens) {
  const auto count = [](TokenSpan some, std::string_view word) {
    return std::ranges::count_if(some, [&](const Token& token) { return token.Is(word); });
  };
  std::vector<TokenSpan> terms;
  int64_t open = 0;
  for (const TokenSpan piece : SplitTokens(tokens, "or")) {
    if (open <= 0) terms.push_back(piece);
    terms.back() = {terms.back().begin(), piece.end()};
    open += count(piece, "case") - count(piece, "end");
  }
  return terms;
}

// The tests that a condition joins by OR, with each value of a leading `column IN (…)` as one.
std::set<std::string> AlternativesOf(const std::string& condition) {
  const Tokens tokens = Tokenize(condition);
  std::set<std::string> alternatives;
  for (const TokenSpan term : SplitByOr(tokens)) {
    Cursor in(term);
    const std::string column = in.Peek().is_name() ? Lower(Join(in.TakeDottedName(), ".")) : "";
    const TokenSpan values = in.Sees("IN (") && in.Accept("IN") ? in.TakeBracketed() : TokenSpan();
    if (values.empty() || (!in.done() && !in.Sees("AND"))) {
      alternatives.emplace(Trim(ToSql(term)));
      continue;
    }
    const std::string rest = ToSql(in.TakeRest());
    for (const TokenSpan value : SplitTokens(values, ","))
      alternatives.insert(Format("{} IN ({}) {}", column, Trim(ToSql(value)), rest));
  }
  return alternatives;
}

}  // namespace

std::optional<std::string> ConditionOf(const File& file, const File::Hold& hold,
                                       const Schema& schema) {
  if (hold.people.empty()) return hold.where.empty() ? std::string(kWholeTable) : ToSql(hold.where);
  std::vector<std::string> terms;
  for (const auto& [subject, values] : hold.people) {
    for (const ColumnPath& path : file.subjects.at(subject)) {
      const auto fields = FindSubject(schema, path);
      if (fields.empty()) continue;
      std::vector<std::string> literals;
      for (const std::string& value : values) {
        if (auto literal = LiteralOf(value, *fields.back()))
          literals.push_back(*std::move(literal));
      }
      if (literals.empty()) continue;
      const auto quote = [](const Field* field) { return Quote(field->name, '`'); };
      terms.push_back(Format(
          "{} IN ({}){}", Join({std::from_range, fields | std::views::transform(quote)}, "."),
          Join(literals, ", "), hold.where.empty() ? "" : Format(" AND ({})", ToSql(hold.where))));
    }
  }
  return terms.empty() ? std::nullopt : std::optional(Join(terms, " OR "));
}

bool Covers(const std::string& wide, const std::string& narrow) {
  const auto alternatives = AlternativesOf(wide);
  return alternatives.contains(std::string(kWholeTable)) ||
         std::ranges::includes(alternatives, AlternativesOf(narrow));
}

}  // namespace lakesweep::retention
