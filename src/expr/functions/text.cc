// Functions of text and bytes.

#include "base/text.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "expr/coercion.h"
#include "expr/functions/characters.h"
#include "expr/functions/function.h"

namespace lakesweep::expr {
namespace {

bool IsBinary(Type type) { return type == Type::kBinary; }

// Only a function that multiplies its input needs to ask.
void RequireShortText(Unscaled bytes) {
  constexpr int64_t kMostBytes = 64 << 20;
  if (bytes <= kMostBytes) return;
  throw EvaluationError(
      Refused("LIMIT_EXCEEDED", "A function would make a text of over {} bytes.", kMostBytes));
}

int64_t CountCharacters(std::string_view text) {
  int64_t count = 0;
  for (; !text.empty(); ++count) EatCharacter(text);
  return count;
}

std::string_view FirstCharacters(std::string_view text, int64_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) EatCharacter(rest);
  return text.substr(0, text.size() - rest.size());
}

int64_t LengthOf(const Call& call) {
  return IsBinary(call.type(0).type) ? std::ssize(call.text(0)) : CountCharacters(call.text(0));
}

// `position` counts from 1, or from the end if it is negative.
Datum Slice(const Call& call, int64_t position, int64_t length) {
  const int64_t start =
      position < 0 ? LengthOf(call) + position : std::max<int64_t>(position - 1, 0);
  const int64_t skipped = std::max<int64_t>(start, 0);
  const int64_t taken = std::max<int64_t>(start + length - skipped, 0);
  const std::string_view text = call.text(0);
  if (IsBinary(call.type(0).type))
    return {std::string(text.substr(std::min(skipped, std::ssize(text)), taken))};
  return {std::string(FirstCharacters(text.substr(FirstCharacters(text, skipped).size()), taken))};
}

Datum Substring(const Call& call) {
  return Slice(call, call.integer(1), call.args.size() == 3 ? call.integer(2) : INT32_MAX);
}
Datum Left(const Call& call) { return Slice(call, 1, call.integer(1)); }
Datum Right(const Call& call) {
  return call.integer(1) <= 0 ? Datum{std::string()}
                              : Slice(call, -call.integer(1), INT32_MAX * 2L);
}

std::string MapCase(const std::string& text, decltype(&Upper) on_ascii, const auto& on_unicode) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return on_ascii(text);
  std::string mapped;
  icu::StringByteSink<std::string> sink(&mapped);
  UErrorCode status = U_ZERO_ERROR;
  on_unicode("root", 0, text, sink, nullptr, status);
  if (U_FAILURE(status)) throw BadValue("A text's case cannot be changed.");
  return mapped;
}

template <bool kAtStart>
Datum Pad(const Call& call) {
  const std::string text(FirstCharacters(call.text(0), call.integer(1)));
  const std::string_view filler = call.text_or(2, " ");
  const int64_t missing = call.integer(1) - CountCharacters(text);
  if (missing <= 0 || filler.empty()) return {text};
  RequireShortText(missing);
  const int64_t width = CountCharacters(filler);
  std::string padding;
  for (int64_t i = 0; i < missing / width; ++i) padding += filler;
  padding += FirstCharacters(filler, missing % width);
  return {kAtStart ? padding + text : text + padding};
}

// With two arguments, the characters to take off come first.
template <bool kStart, bool kEnd>
Datum TrimEnds(const Call& call) {
  const std::string_view unwanted = call.args.size() == 2 ? std::string_view(call.text(0)) : " ";
  const std::string_view text = call.args.back().text();
  std::optional<size_t> begin;
  size_t end = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t at = text.size() - rest.size();
    if (unwanted.contains(EatCharacter(rest))) continue;
    begin = begin.value_or(at);
    end = text.size() - rest.size();
  }
  if (!begin) return {std::string()};
  return {std::string(text.substr(0, kEnd ? end : text.size()).substr(kStart ? *begin : 0))};
}

Datum Repeat(const Call& call) {
  RequireShortText(Unscaled{call.integer(1)} * call.text(0).size());
  std::string text;
  for (int64_t i = 0; !call.text(0).empty() && i < call.integer(1); ++i) text += call.text(0);
  return {std::move(text)};
}

Datum Replace(const Call& call) {
  const std::string& old = call.text(1);
  std::string_view rest = call.text(0);
  std::string text;
  for (size_t at = 0; !old.empty() && (at = rest.find(old)) != std::string_view::npos;) {
    RequireShortText(text.append(rest.substr(0, at)).append(call.text_or(2, "")).size());
    rest.remove_prefix(at + old.size());
  }
  return {std::move(text.append(rest))};
}

Datum Reverse(const Call& call) {
  std::string text = call.text(0);
  for (std::string_view rest = call.text(0); !rest.empty();) {
    const std::string_view next = EatCharacter(rest);
    text.replace(rest.size(), next.size(), next);
  }
  return {std::move(text)};
}

Datum Position(const Call& call) {
  const size_t at = call.text(0).find(call.text(1));
  return {at == std::string::npos
              ? 0
              : CountCharacters(std::string_view(call.text(0)).substr(0, at)) + 1};
}

std::optional<Field> AllText(std::vector<Expr>& args) {
  return Takes(std::vector(args.size(), Type::kString), Type::kString)(args);
}

std::optional<Field> AllBytes(std::vector<Expr>& args) {
  const bool fit =
      std::ranges::all_of(args, [](const Expr& arg) { return IsBinary(arg.type.type); });
  return fit ? std::optional(Field{.type = Type::kBinary}) : std::nullopt;
}

Datum Concatenate(const Call& call) {
  std::string text;
  for (const Datum& part : call.args) text += part.text();
  return {std::move(text)};
}

// A separator, and then texts or arrays of them.
std::optional<Field> Separated(std::vector<Expr>& args) {
  const auto type_of = [&](const Expr& arg) {
    const Field text{.type = Type::kString};
    return arg.type.type == Type::kArray && &arg != args.data()
               ? Field{.type = Type::kArray, .children = {text}}
               : text;
  };
  const auto fits = [&](const Expr& arg) {
    const Field& part = type_of(arg).children.empty() ? arg.type : arg.type.children[0];
    return CastsImplicitly(part.type, Type::kString);
  };
  if (args.empty() || !std::ranges::all_of(args, fits)) return std::nullopt;
  for (Expr& arg : args) {
    const Field type = type_of(arg);
    arg = CastTo(type, std::move(arg));
  }
  return Field{.type = Type::kString};
}

Datum JoinTexts(const Call& call) {
  if (call.args[0].is_null()) return {};
  std::vector<std::string> parts;
  for (const Datum& arg : call.args.subspan(1)) {
    const auto* list = std::get_if<Datum::List>(&arg.held);
    for (const Datum& part : list == nullptr ? std::span(&arg, 1) : std::span(*list)) {
      if (!part.is_null()) parts.push_back(part.text());
    }
  }
  RequireShortText(Unscaled{std::ssize(parts)} * call.text(0).size());
  return {Join(parts, call.text(0))};
}

Datum Sha2(const Call& call) {
  const int64_t bits = call.integer(1) == 0 ? 256 : call.integer(1);
  if (bits != 224 && bits != 256 && bits != 384 && bits != 512) return {};
  return {Lower(Digest(Format("SHA{}", bits), call.text(0)))};
}

}  // namespace

std::string UpperCase(const std::string& text) {
  return MapCase(text, Upper, [](auto&&... args) { icu::CaseMap::utf8ToUpper(args...); });
}

std::string LowerCase(const std::string& text) {
  return MapCase(text, Lower, [](auto&&... args) { icu::CaseMap::utf8ToLower(args...); });
}

std::vector<Function> TextFunctions() {
  using enum Type;
  const auto length = [](const Call& call) { return Datum{LengthOf(call)}; };
  const Signature one_text = Takes({kString}, kString);
  const Signature trims = Takes({kString, kString}, kString, 1);
  const Signature pads = Takes({kString, kInt, kString}, kString, 1);
  return {
      {{"length", "len", "char_length", "character_length"}, Takes({kString}, kInt), length},
      {{"length", "len", "char_length", "character_length"}, Takes({kBinary}, kInt), length},
      {{"substr", "substring"}, Takes({kString, kInt, kInt}, kString, 1), Substring},
      {{"substr", "substring"}, Takes({kBinary, kInt, kInt}, kBinary, 1), Substring},
      {{"left"}, Takes({kString, kInt}, kString), Left},
      {{"right"}, Takes({kString, kInt}, kString), Right},
      {{"upper", "ucase"},
       one_text,
       [](const Call& call) { return Datum{UpperCase(call.text(0))}; }},
      {{"lower", "lcase"},
       one_text,
       [](const Call& call) { return Datum{LowerCase(call.text(0))}; }},
      {{"lpad"}, pads, Pad<true>},
      {{"rpad"}, pads, Pad<false>},
      {{"trim"}, trims, TrimEnds<true, true>},
      {{"ltrim"}, trims, TrimEnds<true, false>},
      {{"rtrim"}, trims, TrimEnds<false, true>},
      {{"repeat"}, Takes({kString, kInt}, kString), Repeat},
      {{"replace"}, Takes({kString, kString, kString}, kString, 1), Replace},
      {{"reverse"}, one_text, Reverse},
      {{"instr"}, Takes({kString, kString}, kInt), Position},
      {{"concat", "||"}, AllText, Concatenate},
      {{"concat", "||"}, AllBytes, Concatenate},
      {.names = {"concat_ws"}, .signature = Separated, .apply = JoinTexts, .takes_nulls = true},
      {{"md5"},
       Takes({kBinary}, kString),
       [](const Call& call) { return Datum{Lower(Digest("MD5", call.text(0)))}; }},
      {{"sha1", "sha"},
       Takes({kBinary}, kString),
       [](const Call& call) { return Datum{Lower(Digest("SHA1", call.text(0)))}; }},
      {{"sha2"}, Takes({kBinary, kInt}, kString), Sha2},
  };
}

}  // namespace lakesweep::expr
