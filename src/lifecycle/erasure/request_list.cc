#include "lifecycle/erasure/request_list.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "expr/casts.h"
#include "lifecycle/tasks/former_columns.h"

namespace lakesweep {
namespace {

constexpr int kWidestDecimal = 38;

// A number that is too large for a narrower column just matches none of its rows.
Field KeyTypeOf(const Field& column) {
  if (column.type == Type::kDecimal)
    return {.type = Type::kDecimal, .precision = kWidestDecimal, .scale = column.scale};
  return {.type = IsInteger(column.type) ? Type::kLong : column.type};
}

std::optional<Value> ParseDigits(const Field& decimal, std::string_view text) {
  // A spreadsheet writes an exponent once it has rounded the number, and may write 42000 as 42.000.
  static const RE2 kDoubtful(R"(.*[eE].*|[-+]?[1-9]\d{0,2}\.000)");
  return RE2::FullMatch(text, kDoubtful) ? std::nullopt : ParseValue(decimal, text);
}

std::optional<int64_t> ParseWholeNumber(std::string_view text) {
  if (const auto plain = ParseNumber<int64_t>(text)) return plain;
  const auto wide = ParseDigits({.type = Type::kDecimal, .precision = kWidestDecimal}, text);
  if (!wide) return std::nullopt;
  const Unscaled number = std::get<Unscaled>(*wide);
  if (number < INT64_MIN || number > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(number);
}

}  // namespace

expr::Datum KeyIndex::Parse(std::string_view text) const {
  if (type.type == Type::kVoid) return {LooseKey(text)};
  if (type.type == Type::kString) return {std::string(text)};
  if (type.type == Type::kDecimal) return expr::Datum::Of(ParseDigits(type, Trim(text)));
  const auto number = ParseWholeNumber(Trim(text));
  if (!number) return {};
  if (!expr::IsReal(type.type)) return {*number};
  // From here on, other numbers round to the same one.
  const int64_t limit = int64_t{1} << (type.type == Type::kFloat ? 24 : 53);
  return *number > -limit && *number < limit ? expr::Datum{static_cast<double>(*number)}
                                             : expr::Datum();
}

std::span<const int32_t> KeyIndex::RequestsAt(int32_t place) const {
  if (place < 0) return {};
  return std::span(requests).subspan(starts.at(place), starts.at(place + 1) - starts[place]);
}

const KeyIndex& RequestList::IndexOf(size_t subject, const Field& type, std::string_view column) {
  KeyIndex index{KeyTypeOf(type)};
  const std::pair name(subject, TypeName(index.type));
  if (const auto known = indexes_.find(name); known != indexes_.end()) return known->second;

  std::vector<std::pair<expr::Datum, int32_t>> entries;
  entries.reserve(request_of_line.size());
  for (const auto& [line, text] : std::views::enumerate(subjects[subject].values)) {
    if (text.empty()) continue;
    index.longest_text = std::max(index.longest_text, text.size());
    if (!entries.emplace_back(index.Parse(text), request_of_line[line]).first.is_null()) continue;
    throw BadUsage("INVALID_REQUEST", "{}: its {} is not exactly a {}, as {} needs.", place(line),
                   subjects[subject].name,
                   expr::IsReal(type.type) ? "whole " + TypeName(type) : TypeName(type), column);
  }
  std::ranges::sort(entries);
  std::vector<expr::Datum> keys;
  keys.reserve(entries.size());
  for (auto& [key, request] : entries) {
    if (keys.empty() || keys.back() != key) {
      keys.push_back(std::move(key));
      index.starts.push_back(static_cast<int32_t>(index.requests.size()));
    }
    index.requests.push_back(request);
  }
  index.starts.push_back(static_cast<int32_t>(index.requests.size()));
  index.keys = std::make_shared<expr::KeySet>(std::move(keys));
  return indexes_[name] = std::move(index);
}

const KeyIndex& RequestList::LooseIndexOf(size_t subject) { return IndexOf(subject, {}, ""); }

std::vector<bool> RequestList::FindEmpty() const {
  std::vector<bool> is_empty(ids.size(), true);
  for (const Subject& subject : subjects) {
    for (const auto& [text, request] : std::views::zip(subject.values, request_of_line)) {
      if (!text.empty()) is_empty[request] = false;
    }
  }
  return is_empty;
}

}  // namespace lakesweep
