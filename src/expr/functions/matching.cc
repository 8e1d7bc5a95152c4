// LIKE, RLIKE and the other tests of text.

#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "expr/functions/characters.h"
#include "expr/functions/function.h"

namespace lakesweep::expr {
namespace {

// A LIKE pattern without its escapes, as the runs between its `%`. Nothing stands for a `_`.
using LikeRun = std::vector<std::optional<std::string>>;

// The key is the escape character, followed by the pattern.
std::vector<LikeRun> CompileLike(std::string_view key) {
  const std::string_view escape = EatCharacter(key);
  std::vector<LikeRun> runs(1);
  while (!key.empty()) {
    std::string_view next = EatCharacter(key);
    LikeRun& run = runs.back();
    if (next == escape) {
      next = key.empty() ? "" : EatCharacter(key);
      if (next != "%" && next != "_" && next != escape)
        throw BadValue("In a LIKE pattern, the escape character must precede %, _ or itself.");
    } else if (next == "%") {
      runs.emplace_back();
      continue;
    } else if (next == "_") {
      run.emplace_back();
      continue;
    }
    if (run.empty() || !run.back()) run.emplace_back("");
    *run.back() += next;
  }
  return runs;
}

// What follows the run, if `text` starts with it.
std::optional<std::string_view> After(const LikeRun& run, std::string_view text) {
  for (const auto& piece : run) {
    if (piece ? !text.starts_with(*piece) : text.empty()) return std::nullopt;
    text.remove_prefix(piece ? piece->size() : FirstCharSize(text));
  }
  return text;
}

// Each run takes its first match, which never rules out a later run. The last must end the text.
bool MatchesLike(const std::vector<LikeRun>& runs, std::string_view text) {
  for (const LikeRun& run : runs) {
    auto rest = After(run, text);
    while (!rest || (&run == &runs.back() && !rest->empty())) {
      if (&run == runs.data() || text.empty()) return false;
      EatCharacter(text);
      rest = After(run, text);
    }
    text = *rest;
  }
  return true;
}

template <bool kIgnoresCase>
Datum Like(const Call& call) {
  const std::string_view escape = call.text_or(2, "\\");
  if (escape.empty() || FirstCharSize(escape) != escape.size())
    throw BadValue("ESCAPE takes one character.");
  const std::string key =
      std::string(escape) + (kIgnoresCase ? LowerCase(call.text(1)) : call.text(1));
  const auto& runs = Cached<std::vector<LikeRun>>(key, CompileLike);
  return Datum::Of(kIgnoresCase ? MatchesLike(runs, LowerCase(call.text(0)))
                                : MatchesLike(runs, call.text(0)));
}

EvaluationError BadRegex(std::string_view problem) {
  return EvaluationError(Refused("UNSUPPORTED_SQL", "An RLIKE pattern {}.", problem));
}

// Java's `.`, `$` and `\s` know more kinds of line end than RE2's.
std::string FromJavaRegex(std::string_view pattern) {
  constexpr std::string_view kLineEnds = R"(\n\r\x{85}\x{2028}\x{2029})";
  constexpr std::string_view kSpaces = R"( \t\n\x0B\f\r)";
  std::string flags;
  std::string translated;
  bool in_class = false;
  while (!pattern.empty()) {
    if (!in_class && pattern.starts_with("(?")) {
      const std::string_view own = pattern.substr(2, pattern.find_first_of(":)<") - 2);
      if (own.find_first_of("mU") != std::string_view::npos ||
          (own.contains('s') &&
           (!translated.empty() || own.contains('-') || pattern.substr(2 + own.size(), 1) != ")")))
        throw BadRegex("has a flag other than (?i), or a leading (?s)");
      flags += own;
    }
    const size_t quoted =
        pattern.starts_with(R"(\Q)") ? std::min(pattern.find(R"(\E)"), pattern.size()) : 0;
    const std::string_view next =
        pattern.substr(0, std::max<size_t>(quoted, pattern[0] == '\\' ? 2 : 1));
    if (in_class && (next == "[" || pattern.starts_with("&&")))
      throw BadRegex("nests or intersects character classes");
    if (next == R"(\v)" || (flags.contains('i') && static_cast<uint8_t>(next[0]) >= 0x80))
      throw BadRegex("has \\v, or ignores the case of letters beyond ASCII");
    pattern.remove_prefix(next.size());
    if (next == R"(\s)") {
      translated += in_class ? std::string(kSpaces) : Format("[{}]", kSpaces);
    } else if (!in_class && next == R"(\S)") {
      translated += Format("[^{}]", kSpaces);
    } else if (!in_class && next == "." && !flags.contains('s')) {
      translated += Format("[^{}]", kLineEnds);
    } else if (!in_class && next == "$") {
      translated += Format(R"((?:(?:\r\n|[{}])?\z))", kLineEnds);
    } else {
      // A `]` that starts a class is one of its characters.
      in_class = next == "[" ||
                 (in_class && (next != "]" || translated.ends_with("[^") ||
                               (translated.ends_with('[') && !translated.ends_with("\\["))));
      translated += next;
    }
  }
  return translated;
}

const RE2& RegexOf(const std::string& pattern) {
  return *Cached<std::unique_ptr<RE2>>(pattern, [](const std::string& text) {
    auto regex = std::make_unique<RE2>(FromJavaRegex(text), RE2::Quiet);
    if (!regex->ok())
      throw BadRegex("is malformed or too large, or has look-around or back-references");
    return regex;
  });
}

}  // namespace

std::vector<Function> MatchFunctions() {
  using enum Type;
  const Signature two_texts = Takes({kString, kString}, kBoolean);
  const Signature likes = Takes({kString, kString, kString}, kBoolean, 1);
  std::vector<Function> functions = {
      {{"like"}, likes, Like<false>},
      {{"ilike"}, likes, Like<true>},
      {{"rlike", "regexp", "regexp_like"},
       Checking(
           1, [](const std::string& pattern) { RegexOf(pattern); }, two_texts),
       [](const Call& call) {
         return Datum::Of(RE2::PartialMatch(call.text(0), RegexOf(call.text(1))));
       }},
  };
  for (const Signature& pair : {two_texts, Takes({kBinary, kBinary}, kBoolean)}) {
    functions.push_back({{"contains"}, pair, [](const Call& call) {
                           return Datum::Of(call.text(0).contains(call.text(1)));
                         }});
    functions.push_back({{"startswith"}, pair, [](const Call& call) {
                           return Datum::Of(call.text(0).starts_with(call.text(1)));
                         }});
    functions.push_back({{"endswith"}, pair, [](const Call& call) {
                           return Datum::Of(call.text(0).ends_with(call.text(1)));
                         }});
  }
  return functions;
}

}  // namespace lakesweep::expr
