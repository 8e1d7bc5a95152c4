#include "expr/predicate.h"

#include <map>

#include <arrow/record_batch.h>

#include "datafile/data_file.h"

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

// Judges a row group in stretches, within each of which no column that matters starts a page.
void JudgePages(const Predicate& predicate, const DataFile& file, int group,
                const std::function<void(RowRange, Match)>& visit) {
  const RowRange all = file.parquet().group(group);
  std::map<const Field*, std::map<int64_t, Bounds>> pages_by_field;
  for (RowRange rows{all.begin, all.end}; rows.size() > 0; rows = {rows.end, all.end}) {
    const Match match = predicate.JudgeBy([&](std::span<const Field* const> path) {
      auto& pages = pages_by_field[path.back()];
      if (pages.empty()) pages = file.PageBounds(group, path);
      if (!pages.contains(all.end)) pages = {{all.end, file.GroupBounds(group, path)}};
      const auto& [end, bounds] = *pages.upper_bound(rows.begin);
      rows.end = std::min(rows.end, end);
      return bounds;
    });
    visit(rows, match);
  }
}

// The rows that are left out are not evaluated, so a deleted value cannot make the predicate fail.
PositionSet SelectExcept(const Predicate& predicate, const DataFile& file,
                         const PositionSet& left_out) {
  PositionSet selected;
  PositionSet settled = left_out;
  const auto settle = [&](RowRange rows, Match match) {
    if (match == Match::kAll) selected.Add(rows);
    if (match != Match::kSome) settled.Add(rows);
  };
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    const RowRange range = file.parquet().group(group);
    if (left_out.CountIn(range) == range.size()) continue;
    const Match match = predicate.JudgeBy([&](auto path) { return file.GroupBounds(group, path); });
    settle(range, match);
    if (match != Match::kSome) continue;
    JudgePages(predicate, file, group, settle);
    ReadExcept(file, group, predicate.columns, settled,
               [&](const arrow::RecordBatch& batch, auto ranges, int64_t first) {
                 std::vector<int64_t> rows = expr::SelectRows(predicate.condition, batch, ranges);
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

PositionSet Predicate::SelectLive(const DataFile& file) const {
  return SelectExcept(*this, file, file.hidden());
}

PositionSet Predicate::SelectStored(const DataFile& file) const {
  return SelectExcept(*this, file, {});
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
