#include "query/pruning.h"

#include <algorithm>
#include <utility>

#include "query/clause.h"
#include "query/cursor.h"

namespace lakesweep {
namespace {

using Op = Condition::Op;

Condition Not(Condition operand) { return {.op = Op::kNot, .operands = {std::move(operand)}}; }

class Reader {
 public:
  Reader(std::span<const Field> columns, const ConstantFolder& fold)
      : columns_(columns), fold_(fold) {}

  Condition Read(TokenSpan tokens, int depth = 0) const {
    if (tokens.empty() || depth > kMaxSqlDepth || tokens[0].IsAny({"select", "with"})) return {};
    for (const auto& [word, op] : {std::pair("or", Op::kOr), std::pair("and", Op::kAnd)}) {
      const auto terms = SplitTerms(tokens, word);
      if (terms.size() == 1) continue;
      Condition all{.op = op};
      for (const TokenSpan term : terms) all.operands.push_back(Read(term, depth + 1));
      return all;
    }
    if (tokens[0].Is("not")) return Not(Read(tokens.subspan(1), depth + 1));
    if (tokens[0].Is("(") && ClosingBracket(tokens, 0) + 1 == tokens.size()) {
      return Read(tokens.subspan(1, tokens.size() - 2), depth + 1);
    }
    if (tokens.size() == 1 && tokens[0].Is("true")) return {.op = Op::kTrue};
    return tokens.size() < 3 ? Condition() : ReadTest(tokens);
  }

 private:
  std::optional<size_t> ColumnOf(const Token& token) const {
    const Field* column = token.is_name() ? FindField(columns_, token.text) : nullptr;
    if (column == nullptr || token.IsAny({"true", "false", "null"})) return std::nullopt;
    return column - columns_.data();
  }

  Condition ReadTest(TokenSpan tokens) const {
    const Token& last_symbol = tokens[tokens.size() - 2];
    if (const auto column = ColumnOf(tokens.back()); column && IsComparison(last_symbol)) {
      std::string mirrored = last_symbol.text;
      if (mirrored != "<>" && (mirrored[0] == '<' || mirrored[0] == '>')) {
        mirrored[0] = mirrored[0] == '<' ? '>' : '<';
      }
      return Compare(*column, mirrored, tokens.first(tokens.size() - 2));
    }
    Cursor in(tokens);
    const auto column = ColumnOf(in.Take());
    if (!column) return {};
    if (IsComparison(in.Peek())) return Compare(*column, tokens[1].text, tokens.subspan(2));
    const bool negated = in.Accept("not") || in.Sees("is not");
    Condition test;
    if (in.Accept("is null") || in.Accept("is not null")) {
      test = {.op = Op::kIsNull, .column = *column};
    } else if (in.Accept("between")) {
      const auto ends = SplitTokens(in.TakeRest(), "and");
      // In `BETWEEN 1 AND 2 IS FALSE`, the last words apply to the whole.
      if (ends.size() != 2 || !IsConstant(ends[1])) return {};
      test = {.op = Op::kAnd,
              .operands = {Compare(*column, ">=", ends[0]), Compare(*column, "<=", ends[1])}};
    } else if (in.Accept("in") && in.Peek().Is("(") &&
               !in.Peek(1).IsAny({"select", "with", "values", ")"})) {
      test.op = Op::kOr;
      for (const TokenSpan item : SplitTokens(in.TakeBracketed(), ",")) {
        test.operands.push_back(Compare(*column, "=", item));
      }
    }
    if (!in.done()) return {};
    return negated ? Not(std::move(test)) : test;
  }

  // Whether the tokens name no column and bind tighter than a comparison.
  bool IsConstant(TokenSpan tokens) const {
    return !tokens.empty() && std::ranges::none_of(tokens, [&](const Token& token) {
      return ColumnOf(token) || IsComparison(token) ||
             token.IsAny({"<=>", "!", "select", "is", "in", "not", "like", "ilike", "rlike",
                          "regexp", "between", "and", "or", "collate", "any", "all", "some",
                          "isnull", "notnull"});
    });
  }

  Condition Compare(size_t column, std::string_view symbol, TokenSpan constant) const {
    const auto value = IsConstant(constant) ? fold_(constant, columns_[column]) : std::nullopt;
    if (!value) return {};
    const auto test = [&](Op op) { return Condition{op, column, *value}; };
    if (symbol == "<") return test(Op::kLess);
    if (symbol == ">") return test(Op::kGreater);
    if (symbol == "<=") return Not(test(Op::kGreater));
    if (symbol == ">=") return Not(test(Op::kLess));
    return symbol.starts_with('=') ? test(Op::kEqual) : Not(test(Op::kEqual));
  }

  std::span<const Field> columns_;
  const ConstantFolder& fold_;
};

}  // namespace

Condition ToCondition(TokenSpan where, std::span<const Field> columns, const ConstantFolder& fold) {
  return Reader(columns, fold).Read(where);
}

}  // namespace lakesweep
