// How Subjects finds the requests' values in a table's metadata.

#include <algorithm>
#include <ranges>

#include <arrow/util/uri.h>

#include "lifecycle/erasure/subjects.h"

namespace lakesweep {
namespace {

void AddKey(const KeyIndex& index, const expr::Datum& key, Concerned& found) {
  found.requests.insert_range(index.RequestsAt(index.keys->PlaceOf(key)));
}

// The start of a value tells of a person only if no other request shares it.
void AddOnlyKeyAfter(const KeyIndex& index, const std::string& start, Concerned& found) {
  const std::vector<expr::Datum>& keys = index.keys->keys();
  const auto has_start = [&](auto key) {
    return key != keys.end() && key->text().starts_with(start);
  };
  const auto first = std::ranges::upper_bound(keys, expr::Datum{start});
  if (has_start(first) && !has_start(first + 1)) AddKey(index, *first, found);
}

// Writers cut a text bound to 16, 32 or 64 characters. For a maximum they then raise the last one,
// or append a very high one.
void AddKeyThatWasCut(const KeyIndex& index, std::string bound, bool is_max, Concerned& found) {
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  const auto is_cut_length = [](int64_t length) {
    return length == 16 || length == 32 || length == 64;
  };
  const int64_t length = std::ranges::count_if(bound, starts_character);
  if (is_max && is_cut_length(length - 1) && static_cast<uint8_t>(bound.back()) >= 0x7F) {
    bound.erase(std::ranges::find_last_if(bound, starts_character).begin(), bound.end());
  } else if (!is_cut_length(length)) {
    return;
  }
  AddOnlyKeyAfter(index, bound, found);
  --bound.back();
  if (is_max) AddOnlyKeyAfter(index, bound, found);
}

// `node` with a literal in place of each column that it reads.
expr::Expr WithValues(expr::Expr node,
                      const std::function<expr::Datum(const expr::Expr&)>& value_of) {
  if (expr::IsColumnPath(node)) return expr::Expr::Literal(node.type, value_of(node));
  for (expr::Expr& arg : node.args) arg = WithValues(std::move(arg), value_of);
  return node;
}

// Visits each piece of `text` that could be a literal: one with a delimiter or an end on both
// sides. Spark writes text without quotes, so a literal may have delimiters inside it too.
void VisitLiterals(std::string_view text, size_t longest,
                   const std::function<void(std::string_view)>& visit) {
  constexpr std::string_view kDelimiters = " \t\r\n,()[]{}'\"`=<>";
  std::vector<size_t> starts = {0};
  for (size_t end = 0; end <= text.size(); ++end) {
    if (end < text.size() && !kDelimiters.contains(text[end])) continue;
    for (const size_t start : starts | std::views::reverse) {
      if (end - start > longest) break;
      if (end > start) visit(text.substr(start, end - start));
    }
    starts.push_back(end + 1);
  }
}

// Without one level of the escapes of JSON and SQL.
std::string Unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i + 1 < text.size() && (text[i] == '\\' || text.substr(i).starts_with("''"))) ++i;
    plain += text[i];
  }
  return plain;
}

bool IsWordCharacter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

}  // namespace

Concerned Subjects::InBounds(const BoundsSource& bounds_of) const {
  Concerned found = Concerned::None();
  for (const auto& [term, test] : std::views::zip(terms_, rows_->condition.args)) {
    for (const bool is_max : {false, true}) {
      bool is_whole = true;
      const auto bound_of = [&](const expr::Expr& column) {
        const Bounds bounds = bounds_of(expr::FieldsOnPath(column, rows_->columns));
        is_whole = is_whole && bounds.is_exact;
        return expr::Datum::Of(is_max ? bounds.max : bounds.min);
      };
      const expr::Datum value = expr::Evaluate(WithValues(test.args[0], bound_of), {});
      AddKey(*term.index, value, found);
      if (!is_whole && !value.is_null() && term.index->type.type == Type::kString)
        AddKeyThatWasCut(*term.index, value.text(), is_max, found);
    }
  }
  return found;
}

bool Subjects::NamesColumn(std::string_view text, size_t subject) const {
  const std::string lower = Format(" {} ", Lower(text));
  return std::ranges::any_of(names_[subject], [&](const std::string& name) {
    for (size_t at = 0; (at = lower.find(name, at + 1)) != std::string::npos;) {
      if (!IsWordCharacter(lower[at - 1]) && !IsWordCharacter(lower[at + name.size()])) return true;
    }
    return false;
  });
}

void Subjects::FindLiteral(size_t subject, std::string_view literal, bool is_named,
                           Concerned& found) const {
  // A value this long is hardly there by chance, and its column may have had another name.
  constexpr size_t kTellingLength = 8;
  if (!is_named && literal.size() < kTellingLength) return;
  const KeyIndex& loose = requests_.LooseIndexOf(subject);
  AddKey(loose, loose.Parse(literal), found);
  // As for sha2(email, 256), where the literal is the column's own value.
  const auto as_column = [&](const expr::Expr& column) {
    return expr::Datum::Of(ParseValue(column.type, literal));
  };
  for (const auto& [term, test] : std::views::zip(terms_, rows_->condition.args)) {
    if (term.subject == subject && !expr::IsColumnPath(test.args[0]))
      AddKey(*term.index, expr::Evaluate(WithValues(test.args[0], as_column), {}), found);
  }
}

Concerned Subjects::InDropped(std::span<const std::string> path, std::string_view value) const {
  Concerned found = Concerned::None();
  for (size_t subject = 0; subject < names_.size(); ++subject) {
    if (has_dropped_columns_ || (!path.empty() && NamesColumn(path.back(), subject)))
      FindLiteral(subject, value, /*is_named=*/true, found);
  }
  return found;
}

Concerned Subjects::InPredicate(std::string_view text) const {
  constexpr size_t kLongestNumber = 42;
  // A literal may be escaped for SQL, and that again for JSON.
  const std::set<std::string> spellings = {std::string(text), Unescaped(text),
                                           Unescaped(Unescaped(text))};
  Concerned found = Concerned::None();
  for (size_t subject = 0; subject < names_.size(); ++subject) {
    const bool is_named = NamesColumn(text, subject);
    const auto look_up = [&](std::string_view literal) {
      FindLiteral(subject, literal, is_named, found);
      // SQL may give a number a suffix for its type.
      const std::string_view number = literal.substr(0, literal.find_last_not_of("LlSsYyDdBb") + 1);
      if (number != literal && ParseNumber<double>(number))
        FindLiteral(subject, number, is_named, found);
    };
    const size_t longest = std::max(requests_.LooseIndexOf(subject).longest_text, kLongestNumber);
    for (const std::string& spelling : spellings) VisitLiterals(spelling, longest, look_up);
  }
  return found;
}

Concerned Subjects::InPath(std::string_view path) const {
  Concerned found = Concerned::None();
  for (const std::string_view part : Split(path, '/')) {
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name = arrow::util::UriUnescape(part.substr(0, equals));
    // Iceberg writes a space as a plus.
    std::string spaced(part.substr(equals + 1));
    std::ranges::replace(spaced, '+', ' ');
    for (size_t subject = 0; subject < names_.size(); ++subject) {
      const bool is_named = NamesColumn(name, subject);
      for (const std::string_view value : {part.substr(equals + 1), std::string_view(spaced)})
        FindLiteral(subject, arrow::util::UriUnescape(value), is_named, found);
    }
  }
  return found;
}

}  // namespace lakesweep
