// How Subjects finds the requests' values in a table's metadata.

#include <algorithm>
#include <ranges>

#include <arrow/util/uri.h>

#include "expr/casts.h"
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

// Without the escapes of JSON and SQL.
std::string WithoutEscapes(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' && !text.substr(i).starts_with("''")) plain += text[i];
  }
  return plain;
}

}  // namespace

Concerned Subjects::InBounds(const BoundsSource& bounds_of) const {
  Concerned found = Concerned::None();
  for (const auto& [term, test] : std::views::zip(terms_, rows_->condition.args)) {
    for (const bool is_max : {false, true}) {
      bool is_whole = true;
      const auto bound_of = [&](const expr::Expr& column) {
        const Bounds bounds = bounds_of(expr::FieldsOnPath(column, rows_->columns));
        is_whole = is_whole && bounds.is_exact;
        // Iceberg's bounds of these are not read.
        if (expr::IsReal(column.type.type) && bounds.may_have_values && !bounds.min)
          found.may_be_any = true;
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

Concerned Subjects::InPredicate(std::string_view text) const {
  // A value this long is hardly there by chance, and its column may have had another name.
  constexpr size_t kTellingLength = 8;
  constexpr size_t kLongestNumber = 42;
  const size_t shortest = NamesAny(text, rows_->columns) ? 1 : kTellingLength;
  const std::string plain = WithoutEscapes(text);
  Concerned found = Concerned::None();
  for (const auto& [term, test] : std::views::zip(terms_, rows_->condition.args)) {
    const KeyIndex& index = *term.index;
    const bool is_text = index.type.type == Type::kString;
    const auto look_up = [&](std::string_view literal) {
      if (literal.size() < shortest) return;
      // SQL may give a number a suffix for its type.
      if (!is_text) literal = literal.substr(0, literal.find_last_not_of("LlSsYyDdBb") + 1);
      AddKey(index, index.Parse(literal), found);
      if (!is_text || expr::IsColumnPath(test.args[0])) return;
      // As for lower(email), where the predicate has the column's own spelling.
      const auto as_column = [&](const expr::Expr& column) {
        return expr::Datum::Of(ParseValue(column.type, literal));
      };
      AddKey(index, expr::Evaluate(WithValues(test.args[0], as_column), {}), found);
    };
    const size_t longest = std::max(index.longest_text, kLongestNumber);
    VisitLiterals(plain, longest, look_up);
    if (plain != text) VisitLiterals(text, longest, look_up);
  }
  return found;
}

Concerned Subjects::InPath(std::string_view path) const {
  Concerned found = Concerned::None();
  for (const std::string_view part : Split(path, '/')) {
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name = arrow::util::UriUnescape(part.substr(0, equals));
    std::string value(part.substr(equals + 1));
    const BoundsSource as_constant = [&](std::span<const Field* const> fields) {
      const std::string dotted =
          Join({std::from_range, fields | std::views::transform(&Field::name)}, ".");
      const bool is_named = EqualsIgnoreCase(name, dotted) || name == fields.back()->stored_name;
      return Bounds::OfConstant(
          is_named ? ParseValue(*fields.back(), arrow::util::UriUnescape(value)) : std::nullopt);
    };
    found.Add(InBounds(as_constant));
    // Iceberg writes a space so.
    std::ranges::replace(value, '+', ' ');
    found.Add(InBounds(as_constant));
  }
  return found;
}

}  // namespace lakesweep
