#include "query/clause.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace lakesweep {
namespace {

bool IsQuery(TokenSpan tokens) {
  return tokens[0].IsAny({"with", "values"}) || SplitTokens(tokens, "select").size() > 1;
}

class OperandFinder {
 public:
  // `is_condition`: whether `tokens` as a whole stand where a truth value is needed.
  void Visit(TokenSpan tokens, bool is_condition, int depth) {
    if (depth > 3 * kMaxSqlDepth)
      throw BadUsage("LIMIT_EXCEEDED", "The WHERE clause is nested too deeply.");
    if (tokens.empty()) return;
    for (const char* word : {"or", "and"}) {
      const auto terms = SplitTerms(tokens, word);
      if (terms.size() == 1) continue;
      for (const TokenSpan term : terms) Visit(term, true, depth + 1);
      return;
    }
    if (tokens[0].IsAny({"not", "!"})) return Visit(tokens.subspan(1), true, depth + 1);

    bool is_settled = tokens.size() == 1 && tokens[0].Is("null");
    for (size_t i = 0; i < tokens.size(); ++i) {
      const Token& token = tokens[i];
      if (token.IsAny({"(", "["})) {
        const size_t close = ClosingBracket(tokens, i);
        const bool is_whole = i == 0 && close + 1 == tokens.size();
        VisitArguments(tokens.subspan(i + 1, close - i - 1),
                       is_whole ? is_condition : i > 0 && tokens[i - 1].Is("if"), depth + 1);
        is_settled = is_settled || is_whole;
        i = close;
      } else if (token.Is("case") && (i == 0 || !tokens[i - 1].Is("."))) {
        i += VisitCase(tokens.subspan(i), depth + 1);
      } else {
        is_settled =
            is_settled || IsComparison(token) || token.IsAny({"in", "is", "like", "between"});
      }
    }
    const auto is_select = [](const Token& token) { return token.Is("select"); };
    if (is_condition && !is_settled && std::ranges::none_of(tokens, is_select))
      operands.push_back(tokens);
  }

  std::vector<TokenSpan> operands;

 private:
  void VisitArguments(TokenSpan tokens, bool first_is_condition, int depth) {
    if (tokens.empty() || IsQuery(tokens)) return;
    for (const TokenSpan argument : SplitTokens(tokens, ",")) {
      // What follows AS is a CAST's type.
      if (!argument.empty())
        Visit(SplitTokens(argument, "as")[0], std::exchange(first_is_condition, false), depth);
    }
  }

  // Returns the index of the END.
  size_t VisitCase(TokenSpan tokens, int depth) {
    const bool is_searched = tokens.size() > 1 && tokens[1].Is("when");
    size_t part = 0;
    int inner_cases = 0;
    for (size_t i = 1; i < tokens.size(); ++i) {
      if (tokens[i].IsAny({"(", "["})) i = ClosingBracket(tokens, i);
      if (tokens[i - 1].Is(".")) continue;
      if (inner_cases == 0 && tokens[i].IsAny({"when", "then", "else", "end"})) {
        Visit(tokens.subspan(part + 1, i - part - 1), is_searched && tokens[part].Is("when"),
              depth);
        if (tokens[i].Is("end")) return i;
        part = i;
      }
      inner_cases += static_cast<int>(tokens[i].Is("case")) - static_cast<int>(tokens[i].Is("end"));
    }
    throw SyntaxError(tokens[0].line, "a CASE has no END");
  }
};

const Field* FindAtAnyDepth(const Schema& fields, const std::string& name) {
  const Field* found = FindField(fields, name);
  for (const Field& field : fields) {
    if (found == nullptr) found = FindAtAnyDepth(field.children, name);
  }
  return found;
}

// `side` leads away from a comparison. Its first name that is no struct's decides.
template <typename Side>
void RequireNoInteger(Side side, const Schema& columns) {
  constexpr size_t kLookedAt = 16;
  for (const Token& token : side | std::views::take(kLookedAt)) {
    if (token.IsAny({"and", "or", "when", "then", "else", "string"})) return;
    const Field* field = token.is_name() ? FindAtAnyDepth(columns, token.text) : nullptr;
    if (field == nullptr || field->type == Type::kStruct) continue;
    if (!IsInteger((field->children.empty() ? *field : field->children.back()).type)) return;
    throw Failed("DATATYPE_MISMATCH", "{} holds whole numbers. Compare it with an unquoted number.",
                 field->name);
  }
}

}  // namespace

bool IsComparison(const Token& token) {
  return token.IsAny({"=", "==", "!=", "<>", "<", "<=", ">", ">="});
}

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

std::vector<TokenSpan> TruthOperands(TokenSpan where) {
  OperandFinder finder;
  finder.Visit(where, /*is_condition=*/false, 0);
  return std::move(finder.operands);
}

void RequireNoQuotedFractions(TokenSpan where, const Schema& columns) {
  const auto compares = [&](size_t i) {
    return i < where.size() && (IsComparison(where[i]) || where[i].Is("<=>"));
  };
  for (size_t i = 0; i < where.size(); ++i) {
    const std::string_view text = Trim(where[i].text);
    if (where[i].kind != Token::Kind::kString || !text.contains('.') || !ParseNumber<double>(text))
      continue;
    if (i > 0 && compares(i - 1)) RequireNoInteger(where.first(i) | std::views::reverse, columns);
    if (compares(i + 1)) RequireNoInteger(where.subspan(i), columns);
  }
}

}  // namespace lakesweep
