#include "expr/cursor.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep {

using Kind = Token::Kind;

const Token& Cursor::Peek(size_t ahead) const {
  static const Token kNothing;
  return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : kNothing;
}

const Token& Cursor::Take() {
  if (done()) throw Unexpected("more");
  return tokens_[next_++];
}

TokenSpan Cursor::TakeRest() { return tokens_.subspan(std::exchange(next_, tokens_.size())); }

TokenSpan Cursor::TakeBracketed() {
  if (!Peek().IsAny({"(", "["})) throw Unexpected("(");
  const size_t close = ClosingBracket(tokens_, next_);
  const size_t first = std::exchange(next_, close + 1) + 1;
  return tokens_.subspan(first, close - first);
}

bool Cursor::Sees(std::string_view words) const {
  size_t ahead = 0;
  return std::ranges::all_of(std::views::split(words, ' '),
                             [&](auto word) { return Peek(ahead++).Is(std::string_view(word)); });
}

bool Cursor::Accept(std::string_view words) {
  if (!Sees(words)) return false;
  next_ += std::ranges::count(words, ' ') + 1;
  return true;
}

void Cursor::Expect(std::string_view words) {
  for (const std::string_view word : Split(words, ' ')) {
    if (!Accept(word)) throw Unexpected(word);
  }
}

void Cursor::ExpectEnd() const {
  if (!done()) throw Unexpected("the end of the statement");
}

Error Cursor::Unexpected(std::string_view expected) const {
  const int line = tokens_.empty() ? 1 : tokens_[std::min(next_, tokens_.size() - 1)].line;
  // A string may be a row value.
  std::string found =
      Peek().kind == Kind::kString ? "a string" : "'" + Peek().text.substr(0, 80) + "'";
  if (done()) found = "nothing more";
  return SyntaxError(line, Format("expected {}, but found {}", expected, found));
}

std::string Cursor::TakeName() {
  if (!Peek().is_name() || Peek().text.empty()) throw Unexpected("a name");
  return Take().text;
}

std::vector<std::string> Cursor::TakeDottedName() {
  std::vector<std::string> parts = {TakeName()};
  while (Accept(".")) parts.push_back(TakeName());
  return parts;
}

std::string Cursor::TakeString() {
  if (Peek().kind != Kind::kString) throw Unexpected("a quoted string");
  return Take().text;
}

int64_t Cursor::TakeWholeNumber() {
  const auto number =
      Peek().kind == Kind::kNumber ? ParseNumber<int64_t>(Peek().text) : std::nullopt;
  if (!number) throw Unexpected("a whole number, 0 or more");
  Take();
  return *number;
}

Field Cursor::TakeType(int depth) {
  if (depth >= kMaxSchemaDepth) {
    throw BadUsage("LIMIT_EXCEEDED", "A type is nested more than {} deep.", kMaxSchemaDepth);
  }
  Field field;
  if (Accept("ARRAY <")) {
    field = {.type = Type::kArray, .children = {TakeType(depth + 1)}};
  } else if (Accept("MAP <")) {
    field = {.type = Type::kMap, .children = {TakeType(depth + 1)}};
    Expect(",");
    field.children.push_back(TakeType(depth + 1));
  } else if (Accept("STRUCT <")) {
    field.type = Type::kStruct;
    do field.children.push_back(TakeColumn(depth + 1));
    while (Accept(","));
  } else {
    const Cursor start = *this;
    std::string name = Lower(TakeName());
    std::string arguments;
    if (Peek().Is("(")) {
      for (const Token& token : TakeBracketed()) arguments += token.text;
      name += "(" + arguments + ")";
    }
    if (name.starts_with("varchar") || name.starts_with("char")) name = "string";
    if (auto simple = ParseSimpleType(name)) return *std::move(simple);
    throw start.Unexpected("a type such as INT, STRING, TIMESTAMP or DECIMAL(10, 2)");
  }
  Expect(">");
  return field;
}

Field Cursor::TakeColumn(int depth) {
  const std::string name = TakeName();
  Accept(":");
  Field field = TakeType(depth);
  field.name = field.stored_name = name;
  field.nullable = !Accept("NOT NULL");
  if (Accept("COMMENT")) field.comment = TakeString();
  return field;
}

}  // namespace lakesweep
