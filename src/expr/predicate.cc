#include "expr/predicate.h"

#include <map>

#include <arrow/record_batch.h>

#include "datafile/data_file.h"
#include "expr/key_set.h"

namespace lakesweep {
namespace {

using expr::Expr;

// Points the node's columns, which are among `from`, at `to`, and adds those that `to` lacks.
void Renumber(Expr& node, const Schema& from, Schema& to) {
  for (Expr& arg : node.args) Renumber(arg, from, to);
  if (node.kind != Expr::Kind::kColumn) return;
  const Field& column = from[node.index];
  node.index = std::ranges::find(to, column.name, &Field::name) - to.begin();
  if (node.index == to.size()) to.push_back(column);
}

// Reads a row group, and gives each batch with its rows that are not `left_out`.
void ReadExcept(const DataFile& file, int group, const Schema& columns, const PositionSet& left_out,
                const std::function<void(const arrow::RecordBatch&, std::span<const RowRange>,
                                         int64_t first_position)>& visit) {
  file.Read(group, columns, left_out.GapsIn(file.parquet().group(group)),
            [&](const std::shared_ptr<arrow::RecordBatch>& batch, int64_t first) {
              std::vector<RowRange> ranges = left_out.GapsIn({first, first + batch->num_rows()});
              for (RowRange& rows : ranges) rows = {rows.begin - first, rows.end - first};
              visit(*batch, ranges, first);
            });
}

// Judges a row group in stretches, within each of which no column that matters starts a page. An
// index has no checksum and no second witness, so it only rules rows out.
void JudgePages(const Predicate& predicate, const DataFile& file, int group,
                const std::function<void(RowRange, Match)>& visit) {
  const RowRange all = file.parquet().group(group);
  std::map<const Field*, std::map<int64_t, Bounds>> pages_by_field;
  for (RowRange rows{all.begin, all.end}; rows.size() > 0; rows = {rows.end, all.end}) {
    bool rests_on_index = false;
    const Match match = predicate.JudgeBy([&](std::span<const Field* const> path) {
      auto& pages = pages_by_field[path.back()];
      if (pages.empty()) pages = file.PageBounds(group, path);
      if (!pages.contains(all.end)) pages = {{all.end, file.GroupBounds(group, path)}};
      rests_on_index = rests_on_index || (pages.size() > 1 && !file.ReadsPageBounds(path));
      const auto& [end, bounds] = *pages.upper_bound(rows.begin);
      rows.end = std::min(rows.end, end);
      return bounds;
    });
    visit(rows, rests_on_index ? std::min(match, Match::kSome) : match);
  }
}

// Whether bloom filters show that `node` is TRUE for no row of the group.
bool IsFilteredOut(const Expr& node, const Schema& columns, const DataFile& file, int group) {
  // With more keys, a filter nearly always takes one of them for present.
  constexpr size_t kMostKeys = 10'000;
  const auto is_out = [&](const Expr& arg) { return IsFilteredOut(arg, columns, file, group); };
  if (node.kind == Expr::Kind::kAnd) return std::ranges::any_of(node.args, is_out);
  if (node.kind == Expr::Kind::kOr) return std::ranges::all_of(node.args, is_out);
  std::span<const expr::Datum> keys;
  if (node.kind == Expr::Kind::kInSet) keys = node.keys->keys();
  if (node.kind == Expr::Kind::kCompare && node.index == expr::kEqual && node.args[1].is_literal())
    keys = {&node.args[1].value, 1};
  if (keys.empty() || keys.size() > kMostKeys || !expr::IsColumnPath(node.args[0])) return false;
  const ValueProbe may_have = file.Probe(group, expr::FieldsOnPath(node.args[0], columns));
  return may_have && std::ranges::none_of(keys, [&](const expr::Datum& key) {
           return key.ToValue().transform(std::cref(may_have)).value_or(false);
         });
}

enum class Among : uint8_t { kLive, kStored };

// Hidden rows that are left out are not evaluated, so a deleted value cannot make it fail.
PositionSet Select(const Predicate& predicate, const DataFile& file, Among among,
                   expr::KeyLog* keys) {
  const PositionSet left_out = among == Among::kLive ? file.hidden() : PositionSet();
  PositionSet selected;
  PositionSet settled = left_out;
  // Returns whether the rows need not be read.
  const auto settle = [&](RowRange rows, Match match) {
    if (match == Match::kSome || (match == Match::kAll && keys != nullptr)) return false;
    if (match == Match::kAll) selected.Add(rows);
    settled.Add(rows);
    return true;
  };
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    const RowRange range = file.parquet().group(group);
    if (left_out.CountIn(range) == range.size() || settle(range, predicate.JudgeBy([&](auto path) {
          return file.GroupBounds(group, path);
        })) ||
        (among == Among::kLive &&
         IsFilteredOut(predicate.condition, predicate.columns, file, group)))
      continue;
    JudgePages(predicate, file, group, settle);
    ReadExcept(file, group, predicate.columns, settled,
               [&](const arrow::RecordBatch& batch, auto ranges, int64_t first) {
                 std::vector<int64_t> rows = expr::SelectRows(predicate.condition, batch, ranges);
                 if (keys != nullptr) keys->Note(predicate.condition, batch, rows, first);
                 for (int64_t& row : rows) row += first;
                 selected.Add(rows);
               });
  }
  selected.Remove(left_out);
  return selected;
}

}  // namespace

Predicate Predicate::Over(const Schema& schema, Expr condition) {
  Projection own = Projection::Over(schema, std::move(condition));
  return {std::move(own.columns), std::move(own.value)};
}

Predicate Predicate::Always() {
  return {.condition = Expr::Literal({.type = Type::kBoolean}, expr::Datum::Of(true))};
}

Expr Predicate::BoundTo(const Schema& schema) const {
  Expr bound = condition;
  Schema all = schema;
  Renumber(bound, columns, all);
  return bound;
}

PositionSet Predicate::SelectLive(const DataFile& file, expr::KeyLog* keys) const {
  return Select(*this, file, Among::kLive, keys);
}

PositionSet Predicate::SelectStored(const DataFile& file, expr::KeyLog* keys) const {
  return Select(*this, file, Among::kStored, keys);
}

Projection Projection::Over(const Schema& schema, Expr value) {
  Projection projection{.value = std::move(value)};
  Renumber(projection.value, schema, projection.columns);
  return projection;
}

void Projection::Visit(const DataFile& file, const PositionSet& rows,
                       const std::function<void(expr::Datum)>& visit) const {
  const PositionSet others = rows.Complement(file.parquet().rows());
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    if (rows.CountIn(file.parquet().group(group)) == 0) continue;
    ReadExcept(file, group, columns, others,
               [&](const arrow::RecordBatch& batch, auto ranges, int64_t /*first*/) {
                 expr::VisitValues(value, batch, ranges, visit);
               });
  }
}

}  // namespace lakesweep
