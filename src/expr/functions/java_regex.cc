#include "expr/functions/java_regex.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "expr/functions/characters.h"
#include "expr/functions/function.h"

namespace lakesweep::expr {
namespace {

// Java's `.` and `$` know more kinds of line end than RE2's.
constexpr std::string_view kLineEnds = R"(\n\r\x{85}\x{2028}\x{2029})";

EvaluationError BadRegex(std::string_view problem) {
  return EvaluationError(Refused("UNSUPPORTED_SQL", "An RLIKE pattern {}.", problem));
}

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

// The flags of the group that `rest` starts.
std::string_view FlagsAt(std::string_view rest, bool is_first) {
  const std::string_view flags = rest.substr(2, rest.find_first_of(":)<") - 2);
  const bool leads = is_first && !flags.contains('-') && rest.substr(2 + flags.size(), 1) == ")";
  if (flags.find_first_of("mU") != std::string_view::npos || (flags.contains('s') && !leads))
    throw BadRegex("has a flag other than (?i), or a leading (?s)");
  return flags;
}

// A character, an escape, or a run that starts with `\Q`.
std::string_view EatElement(std::string_view& rest) {
  size_t size = rest[0] == '\\' ? 2 : FirstCharSize(rest);
  if (rest.starts_with(R"(\Q)")) size = rest.find(R"(\E)");
  const std::string_view element = rest.substr(0, size);
  rest.remove_prefix(element.size());
  if (element == R"(\v)" || (element.size() == 2 && element[0] == '\\' && IsDigit(element[1])))
    throw BadRegex("has \\v, an octal escape or a back-reference");
  return element;
}

struct Regex {
  explicit Regex(const std::string& pattern)
      : compiled(FromJavaRegex(pattern), RE2::Quiet),
        has_boundary(pattern.contains(R"(\b)") || pattern.contains(R"(\B)")),
        has_end(compiled.pattern().contains(R"(\r\n|)")),
        ignores_case(RE2::PartialMatch(pattern, R"(\(\?s?i)")) {
    if (!compiled.ok()) throw BadRegex("is malformed or too large, or has look-around");
  }

  RE2 compiled;
  bool has_boundary;
  bool has_end;
  bool ignores_case;
};

}  // namespace

std::string FromJavaRegex(std::string_view pattern) {
  std::string flags;
  std::string translated;
  bool in_class = false;
  while (!pattern.empty()) {
    if (!in_class && pattern.starts_with("(?")) flags += FlagsAt(pattern, translated.empty());
    if (in_class ? pattern.starts_with('[') || pattern.starts_with("&&")
                 : pattern.starts_with("{,"))
      throw BadRegex("nests or intersects character classes, or has a count without a minimum");
    const std::string_view next = EatElement(pattern);
    if (flags.contains('i') && !IsAscii(next)) {
      // Java's (?i) covers ASCII alone.
      if (in_class || next[0] == '\\') throw BadRegex("ignores the case of letters beyond ASCII");
      translated += Format("(?-i:{})", next);
    } else if (next == R"(\s)" || next == R"(\S)") {
      const std::string_view name = next[1] == 's' ? "[:space:]" : "[:^space:]";
      translated += in_class ? std::string(name) : Format("[{}]", name);
    } else if (!in_class && next == "." && !flags.contains('s')) {
      translated += Format("[^{}]", kLineEnds);
    } else if (!in_class && next == "$") {
      if (!pattern.empty() && !pattern.starts_with(')') && !pattern.starts_with('|'))
        throw BadRegex("goes on after $");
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

bool MatchesJavaRegex(const std::string& pattern, const std::string& text) {
  const Regex& regex = *Cached<std::unique_ptr<Regex>>(
      pattern, [](const std::string& key) { return std::make_unique<Regex>(key); });
  // Before Java 19, `\b` takes any letter for part of a word. From then on, only those of ASCII.
  if (regex.has_boundary && !IsAscii(text))
    throw BadRegex("has \\b or \\B, which depend on Java's version in text beyond ASCII");
  // Java's `$` does not match inside the pair.
  if (regex.has_end && text.ends_with("\r\n"))
    throw BadRegex("has $, and a value ends in CR LF. Use \\z");
  // RE2 takes the long s and the Kelvin sign for `s` and `k`.
  if (regex.ignores_case && (text.contains("\u017F") || text.contains("\u212A")))
    throw BadRegex("ignores case, and a value has a rare letter whose case Java does not ignore");
  return RE2::PartialMatch(text, regex.compiled);
}

}  // namespace lakesweep::expr
