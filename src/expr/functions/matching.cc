// LIKE, RLIKE and the other tests of text.

#include <algorithm>

#include "expr/functions/characters.h"
#include "expr/functions/function.h"
#include "expr/functions/java_regex.h"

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
           1, [](const std::string& pattern) { MatchesJavaRegex(pattern, ""); }, two_texts),
       [](const Call& call) { return Datum::Of(MatchesJavaRegex(call.text(1), call.text(0))); }},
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
