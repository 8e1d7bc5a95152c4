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
  if (type.type >= Type::kVoid) {
    throw Failed("DATATYPE_MISMATCH", "The subject's column {} is a {}. Name one of its fields.",
                 type.name, TypeName(type));
  }
  if (!expr::TryCast({value}, {.type = Type::kString}, type)) return std::nullopt;
  return ToSql(Tokens{{Token::Kind::kString, value}});
}

// The tests that a condition joins by OR, with each value of a leading `column IN (…)` as one.
std::set<std::string> AlternativesOf(const std::string& condition) {
  const Tokens tokens = Tokenize(condition);
  if (std::ranges::any_of(tokens, [](const Token& token) { return token.Is("case"); }))
    return {ToSql(tokens)};
  std::set<std::string> alternatives;
  for (const TokenSpan term : SplitTokens(tokens, "or")) {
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
      const auto fields = FindPath(schema, path);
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
