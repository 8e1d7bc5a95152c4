#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace lakesweep {

inline constexpr size_t kMaxScriptBytes = 16 << 20;
inline constexpr int kMaxSqlDepth = 100;

struct Token {
  enum class Kind : uint8_t { kWord, kQuotedName, kString, kNumber, kSymbol };

  Kind kind = Kind::kSymbol;
  // Without quotes, and with escapes resolved.
  std::string text;
  int line = 0;
  bool follows_space = false;

  // Whether this is the given keyword, in any case, or symbol.
  bool Is(std::string_view word_or_symbol) const;
  bool IsAny(std::initializer_list<std::string_view> choices) const;
  bool starts_query() const { return IsAny({"select", "with", "values", "("}); }
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

// Splits Spark SQL. Brackets are checked to match, and to stay within kMaxSqlDepth.
Tokens Tokenize(std::string_view sql);

// The index of the bracket that closes the one at `open`.
size_t ClosingBracket(TokenSpan tokens, size_t open);
// The pieces between the separators that are outside all brackets.
std::vector<TokenSpan> SplitTokens(TokenSpan tokens, std::string_view separator);
// A text that gives the same tokens.
std::string ToSql(TokenSpan tokens);
// The text with every literal replaced by `?`, fit for a table's history.
std::string Redact(TokenSpan tokens);

Error SyntaxError(int line, std::string_view problem);

}  // namespace lakesweep
