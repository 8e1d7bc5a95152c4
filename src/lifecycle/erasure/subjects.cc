#include "lifecycle/erasure/subjects.h"

#include <algorithm>
#include <ranges>

#include "expr/binder.h"
#include "expr/casts.h"

namespace lakesweep {
namespace {

int64_t CountFieldIds(const Schema& fields) {
  int64_t count = 0;
  for (const Field& field : fields) count += (field.id ? 1 : 0) + CountFieldIds(field.children);
  return count;
}

// Also through lists and maps, so that a subject in one is refused and not passed over.
bool HasField(const Schema& fields, std::span<const std::string> path) {
  const Field* field = FindField(fields, path[0]);
  while (field != nullptr && field->type == Type::kArray) field = &field->children.at(0);
  if (field == nullptr || path.size() == 1) return field != nullptr;
  return field->type == Type::kMap || field->type == Type::kVariant ||
         HasField(field->children, path.subspan(1));
}

// Nothing if the table lacks a column that it names.
std::optional<expr::Expr> BindColumn(const Tokens& column, const Schema& schema) {
  const expr::Syntax syntax = expr::Parse(column);
  if (!std::ranges::all_of(expr::NamedPaths(syntax),
                           [&](const auto& path) { return HasField(schema, path); }))
    return std::nullopt;
  expr::Expr value = expr::Bind(syntax, {schema});
  expr::RequireUncollated(value, schema);
  if (value.type.type != Type::kString && !expr::IsNumber(value.type.type)) {
    throw Refused("UNSUPPORTED_SQL",
                  "{} is of the type {}, but subjects are found only in text and numbers. Match an "
                  "expression that gives one, or use DELETE on this table.",
                  Trim(ToSql(column)), TypeName(value.type));
  }
  if (!expr::MayFail(value)) return value;
  // A row on which it fails has no such key.
  Field type = value.type;
  return expr::Expr{expr::Expr::Kind::kTry, std::move(type), expr::MoveAll(std::move(value)),
                    expr::kValueOrNull};
}

}  // namespace

bool HasDroppedColumns(const Table& table) {
  const FileLayout& layout = *table.info().layout;
  return layout.can_drop_columns && table.Detail().last_field_id > CountFieldIds(layout.schema);
}

Subjects::Subjects(RequestList& requests, const Table& table)
    : requests_(requests),
      has_dropped_columns_(HasDroppedColumns(table)),
      names_(requests.subjects.size()) {
  const Schema& schema = table.info().layout->schema;
  const Field truth{.type = Type::kBoolean};
  expr::Expr any{expr::Expr::Kind::kOr, truth};
  for (size_t subject = 0; subject < names_.size(); ++subject) {
    for (const Tokens& column : requests.subjects[subject].columns) {
      for (const auto& path : expr::NamedPaths(expr::Parse(column)))
        names_[subject].append_range(path | std::views::transform(Lower));
      auto value = BindColumn(column, schema);
      if (!value) continue;
      const std::string name(Trim(ToSql(column)));
      const KeyIndex& index =
          requests.IndexOf(subject, value->type, Format("{} in {}", name, table.info().root));
      // Paths have a column's physical name.
      for (const Field& read : Projection::Over(schema, *value).columns)
        names_[subject].push_back(Lower(read.stored_name));
      terms_.push_back({subject, name, &index});
      any.args.push_back({.kind = expr::Expr::Kind::kInSet,
                          .type = truth,
                          .args = expr::MoveAll(*std::move(value)),
                          .keys = index.keys});
    }
  }
  rows_ = std::make_shared<Predicate>(Predicate::Over(schema, std::move(any)));
}

std::vector<std::string> Subjects::columns() const {
  return {std::from_range, terms_ | std::views::transform(&Term::column)};
}

bool Subjects::Compares(size_t subject) const {
  return std::ranges::contains(terms_, subject, &Term::subject);
}

ByRequest<int64_t> Subjects::CountRows(const expr::KeyRuns& runs) const {
  ByRequest<int64_t> counts;
  std::vector<int32_t> matched;
  auto place = runs.places.begin();
  for (const int64_t length : runs.lengths) {
    matched.clear();
    for (const Term& term : terms_) matched.append_range(term.index->RequestsAt(*place++));
    std::ranges::sort(matched);
    matched.erase(std::ranges::unique(matched).begin(), matched.end());
    for (const int32_t request : matched) counts[request] += length;
  }
  return counts;
}

FormerColumnSearch Subjects::SearchOfFormerColumns() const {
  FormerColumnSearch search;
  size_t columns = 0;
  for (const RequestList::Subject& subject : requests_.subjects) columns += subject.columns.size();
  if (!has_dropped_columns_ && columns == terms_.size()) return search;
  for (size_t subject = 0; subject < names_.size(); ++subject) {
    search.keys.push_back(requests_.LooseIndexOf(subject).keys);
    if (!has_dropped_columns_) search.names.append_range(names_[subject]);
  }
  return search;
}

Concerned Subjects::InDropped(const expr::KeyRuns& found) const {
  Concerned concerned = Concerned::None();
  for (const auto& [i, place] : std::views::enumerate(found.places))
    concerned.requests.insert_range(requests_.LooseIndexOf(i % names_.size()).RequestsAt(place));
  return concerned;
}

}  // namespace lakesweep
