#include "expr/tokens.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <simdjson.h>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep {
namespace {

using Kind = Token::Kind;

constexpr auto kLongSymbols =
    std::to_array<std::string_view>({"<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "->"});

bool IsWordByte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

class Lexer {
 public:
  explicit Lexer(std::string_view sql) : rest_(sql) {}

  Tokens Run() {
    Tokens tokens;
    for (bool spaced = SkipBlanks(); !rest_.empty(); spaced = SkipBlanks()) {
      const int line = line_;
      const bool after_name = !spaced && !tokens.empty() && tokens.back().is_name();
      Token token = Next(after_name);
      token.line = line;
      token.follows_space = spaced;
      if (token.kind == Kind::kSymbol) TrackBrackets(token.text);
      tokens.push_back(std::move(token));
    }
    if (!open_.empty()) throw SyntaxError(line_, Format("a {} is missing", open_.back()));
    return tokens;
  }

 private:
  std::string Take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return std::string(taken);
  }

  template <typename Test>
  std::string TakeWhile(Test test) {
    return Take(std::ranges::find_if_not(rest_, test) - rest_.begin());
  }

  bool SkipBlanks() {
    const size_t before = rest_.size();
    while (true) {
      TakeWhile([](unsigned char c) { return std::isspace(c) != 0; });
      if (rest_.starts_with("\xC2\xA0")) {  // A no-break space, as web pages have.
        Take(2);
      } else if (rest_.starts_with("--")) {
        Take(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with("/*")) {
        SkipBlockComment();
      } else {
        return rest_.size() < before;
      }
    }
  }

  void SkipBlockComment() {
    const int line = line_;
    Take(2);
    for (int depth = 1; depth > 0;) {
      if (rest_.empty()) throw SyntaxError(line, "a comment is not closed");
      const int step = rest_.starts_with("/*") ? 1 : -static_cast<int>(rest_.starts_with("*/"));
      depth += step;
      Take(step == 0 ? 1 : 2);
    }
  }

  Token Next(bool after_name) {
    const char first = rest_[0];
    const char second = rest_.size() > 1 ? rest_[1] : ' ';
    if (first == '`') return {Kind::kQuotedName, Quoted(/*escapes=*/false)};
    if (first == '\'' || first == '"') return {Kind::kString, Quoted(/*escapes=*/true)};
    if ((first == 'r' || first == 'R') && (second == '\'' || second == '"')) {
      Take(1);
      return {Kind::kString, Quoted(/*escapes=*/false)};
    }
    if (IsDigit(first) || (first == '.' && IsDigit(second) && !after_name)) return Number();
    if (rest_.starts_with("‘") || rest_.starts_with("“")) {
      throw SyntaxError(line_, "it has curly quotes; use straight ones");
    }
    if (IsWordByte(first)) return Word("");
    for (const std::string_view symbol : kLongSymbols) {
      if (rest_.starts_with(symbol)) return {Kind::kSymbol, Take(symbol.size())};
    }
    return {Kind::kSymbol, Take(1)};
  }

  Token Word(std::string text) {
    while (!rest_.empty() && IsWordByte(rest_[0]) && !rest_.starts_with("\xC2\xA0"))
      text += Take(1);
    return {Kind::kWord, std::move(text)};
  }

  Token Number() {
    std::string text = TakeWhile(IsDigit);
    if (rest_.starts_with('.')) {
      text += Take(1);
      text += TakeWhile(IsDigit);
    }
    const size_t sign = rest_.size() > 1 && (rest_[1] == '-' || rest_[1] == '+') ? 1 : 0;
    if (rest_.size() > sign + 1 && (rest_[0] == 'e' || rest_[0] == 'E') &&
        IsDigit(rest_[sign + 1])) {
      text += Take(sign + 1);
      text += TakeWhile(IsDigit);
    }
    // Letters that are no type suffix make it a name, such as `2024_sales`.
    const Token suffix = Word("");
    const bool is_number = suffix.text.empty() || suffix.IsAny({"l", "s", "y", "d", "f", "bd"});
    if (!is_number && text.contains('.')) throw SyntaxError(line_, "a number runs into a word");
    return {is_number ? Kind::kNumber : Kind::kWord, text + suffix.text};
  }

  std::string Quoted(bool escapes) {
    const int line = line_;
    const char quote = Take(1)[0];
    std::string text;
    while (true) {
      text += TakeWhile([&](char c) { return c != quote && (!escapes || c != '\\'); });
      if (rest_.empty()) throw SyntaxError(line, Format("a {} quote is not closed", quote));
      if (Take(1)[0] != quote) {
        text += Escaped();
      } else if (rest_.starts_with(quote)) {
        text += Take(1);
      } else {
        return text;
      }
    }
  }

  std::string Escaped() {
    constexpr std::string_view kLetters = "bnrtZ";
    constexpr std::string_view kMeanings = "\b\n\r\t\x1a";
    if (rest_.starts_with('u')) {
      // As in JSON, also for the two halves of a surrogate pair.
      const bool pair = rest_.size() > 2 && Lower(rest_.substr(1, 2)) >= "d8" &&
                        Lower(rest_.substr(1, 2)) <= "db";
      simdjson::dom::parser parser;
      std::string_view text;
      if (parser.parse("\"\\" + Take(pair ? 11 : 5) + "\"").get(text) == simdjson::SUCCESS &&
          !text.contains('\0')) {
        return std::string(text);
      }
      throw SyntaxError(line_, "a \\u escape is not valid");
    }
    std::string next = Take(1);
    if (next == "U" || (!next.empty() && IsDigit(next[0]))) {
      throw SyntaxError(line_, "octal and \\U escapes are not supported; use \\u");
    }
    if (next == "%" || next == "_") return "\\" + next;
    if (next.empty() || !kLetters.contains(next)) return next;
    return {kMeanings[kLetters.find(next)]};
  }

  void TrackBrackets(const std::string& symbol) {
    if (symbol == "(" || symbol == "[") open_ += symbol == "(" ? ')' : ']';
    if (open_.size() > kMaxSqlDepth) {
      throw BadUsage("LIMIT_EXCEEDED", "Line {} has brackets more than {} deep.", line_,
                     kMaxSqlDepth);
    }
    if (symbol == ";" && !open_.empty()) {
      throw SyntaxError(line_, Format("a {} is missing", open_.back()));
    }
    if (symbol != ")" && symbol != "]") return;
    if (!open_.ends_with(symbol)) throw SyntaxError(line_, Format("a {} closes nothing", symbol));
    open_.pop_back();
  }

  std::string_view rest_;
  int line_ = 1;
  // The closing brackets still to come.
  std::string open_;
};

}  // namespace

bool Token::Is(std::string_view word_or_symbol) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && EqualsIgnoreCase(text, word_or_symbol);
}

bool Token::IsAny(std::initializer_list<std::string_view> choices) const {
  return std::ranges::any_of(choices, [&](std::string_view choice) { return Is(choice); });
}

Tokens Tokenize(std::string_view sql) {
  if (sql.size() > kMaxScriptBytes) {
    throw BadUsage("LIMIT_EXCEEDED", "The SQL is longer than {} bytes.", kMaxScriptBytes);
  }
  if (!simdjson::validate_utf8(sql) || sql.contains('\0')) {
    throw BadUsage("PARSE_SYNTAX_ERROR", "The SQL is not UTF-8 text. Save it as UTF-8.");
  }
  if (sql.starts_with(kByteOrderMark)) sql.remove_prefix(kByteOrderMark.size());
  return Lexer(sql).Run();
}

size_t ClosingBracket(TokenSpan tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (tokens[i].IsAny({"(", "["})) ++depth;
    if (tokens[i].IsAny({")", "]"}) && --depth == 0) return i;
  }
  throw SyntaxError(tokens[open].line, "a bracket is not closed");
}

std::vector<TokenSpan> SplitTokens(TokenSpan tokens, std::string_view separator) {
  std::vector<TokenSpan> pieces;
  size_t start = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].IsAny({"(", "["})) i = ClosingBracket(tokens, i);
    if (!tokens[i].Is(separator)) continue;
    pieces.push_back(tokens.subspan(start, i - start));
    start = i + 1;
  }
  if (!tokens.empty()) pieces.push_back(tokens.subspan(start));
  return pieces;
}

std::string ToSql(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.follows_space && !text.empty()) text += ' ';
    if (token.kind != Kind::kString) {
      text += token.kind == Kind::kQuotedName ? Quote(token.text, '`') : token.text;
      continue;
    }
    text += '\'';
    for (const char c : token.text)
      text += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
    text += '\'';
  }
  return text;
}

std::string Redact(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.follows_space && !text.empty()) text += ' ';
    if (token.kind == Kind::kString || token.kind == Kind::kNumber ||
        token.IsAny({"true", "false"})) {
      text += '?';
    } else {
      text += token.kind == Kind::kQuotedName ? Quote(token.text, '`') : token.text;
    }
    // A long list would bloat every commit.
    if (text.ends_with("?, ?") || text.ends_with("?,?")) text.resize(text.rfind(','));
  }
  return text;
}

Error SyntaxError(int line, std::string_view problem) {
  return BadUsage("PARSE_SYNTAX_ERROR", "Syntax error on line {}: {}.", line, problem);
}

}  // namespace lakesweep
