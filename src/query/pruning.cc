#include "query/pruning.h"

#include <algorithm>
#include <utility>

#include "query/cursor.h"

namespace lakesweep {
namespace {

using Op = Condition::Op;

Condition Not(Condition operand) { return {.op = Op::kNot, .operands = {std::move(operand)}}; }

bool IsComparison(const Token& token) {
  return token.IsAny({"=", "==", "!=", "<>", "<", "<=", ">", ">="});
}

bool HasSubquery(TokenSpan tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) { return token.Is("select"); });
}

// Splits at AND or OR, but not inside CASE … END or at the AND of a BETWEEN.
std::vector<TokenSpan> SplitTerms(TokenSpan tokens, std::string_view separator) {
  std::vector<TokenSpan> terms;
  size_t start = 0;
  int open_cases = 0;
  int open_betweens = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].IsAny({"(", "["})) i = ClosingBracket(tokens, i);
    const Token& token = tokens[i];
    // After a dot, a keyword is a field's name.
    if (i > 0 && tokens[i - 1].Is(".")) continue;
    open_cases += static_cast<int>(token.Is("case")) - static_cast<int>(token.Is("end"));
    if (open_cases != 0) continue;
    if (token.Is("between")) ++open_betweens;
    if (token.Is("and") && open_betweens > 0) {
      --open_betweens;
    } else if (token.Is(separator)) {
      terms.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
  }
  terms.push_back(tokens.subspan(start));
  return terms;
}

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
      if (ends.size() != 2) return {};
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

// `is_condition`: whether `tokens` as a whole stand where a truth value is needed.
void CollectOperands(TokenSpan tokens, bool is_condition, std::vector<TokenSpan>& operands) {
  if (!tokens.empty() && tokens[0].IsAny({"not", "!"})) {
    tokens = tokens.subspan(
        std::ranges::find_if_not(tokens, [](auto& t) { return t.IsAny({"not", "!"}); }) -
        tokens.begin());
    is_condition = true;
  }
  if (tokens.empty() || tokens[0].IsAny({"select", "with", "values"})) return;
  for (const char* word : {"or", "and"}) {
    const auto terms = SplitTerms(tokens, word);
    if (terms.size() == 1) continue;
    for (const TokenSpan term : terms) CollectOperands(term, true, operands);
    return;
  }
  bool is_test = tokens.size() == 1 && tokens[0].Is("null");
  // For each open CASE, whether its WHENs are conditions; and where the latest of those began.
  std::vector<std::pair<bool, size_t>> cases;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.IsAny({"(", "["})) {
      const size_t close = ClosingBracket(tokens, i);
      const bool is_whole = i == 0 && close + 1 == tokens.size();
      bool first_is_condition = is_whole ? is_condition : i > 0 && tokens[i - 1].Is("if");
      for (const TokenSpan piece : SplitTokens(tokens.subspan(i + 1, close - i - 1), ",")) {
        CollectOperands(SplitTokens(piece, "as").empty() ? piece : SplitTokens(piece, "as")[0],
                        std::exchange(first_is_condition, false), operands);
      }
      is_test = is_test || is_whole;
      i = close;
    } else if (token.Is("case") && i + 1 < tokens.size()) {
      cases.emplace_back(tokens[i + 1].Is("when"), i);
    } else if (cases.empty()) {
      is_test =
          is_test || IsComparison(token) || token.IsAny({"in", "is", "like", "between", "exists"});
    } else if (token.Is("when")) {
      cases.back().second = i + 1;
    } else if (token.Is("then") && cases.back().first) {
      const TokenSpan condition = tokens.subspan(cases.back().second, i - cases.back().second);
      if (!condition.empty() && !HasSubquery(condition) &&
          !(condition.size() == 1 && condition[0].Is("null")))
        operands.push_back(condition);
      if (std::ranges::none_of(condition, [](auto& t) { return t.IsAny({"case", "("}); }))
        CollectOperands(condition, false, operands);
    } else if (token.Is("end")) {
      cases.pop_back();
    }
  }
  if (is_condition && !is_test && !HasSubquery(tokens)) operands.push_back(tokens);
}

}  // namespace

std::vector<TokenSpan> TruthOperands(TokenSpan where) {
  std::vector<TokenSpan> operands;
  CollectOperands(where, /*is_condition=*/false, operands);
  return operands;
}

Condition ToCondition(TokenSpan where, std::span<const Field> columns, const ConstantFolder& fold) {
  return Reader(columns, fold).Read(where);
}

}  // namespace lakesweep
