#include "expr/predicate.h"

#include <arrow/record_batch.h>

#include "datafile/data_file.h"

namespace lakesweep {
namespace {

using expr::Expr;

bool MayFail(const Expr& node) {
  return node.kind == Expr::Kind::kCast || node.kind == Expr::Kind::kTryCast ||
         node.kind == Expr::Kind::kCall || node.kind == Expr::Kind::kExternal ||
         std::ranges::any_of(node.args, MayFail);
}

PositionSet SelectExcept(const Predicate& predicate, const DataFile& file,
                         const PositionSet& left_out) {
  PositionSet selected;
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    const RowRange range = file.parquet().group(group);
    if (left_out.CountIn(range) == range.size()) continue;
    const Match match =
        predicate.JudgeBy([&](const Field& column) { return file.GroupBounds(group, column); });
    if (match == Match::kAll) selected.Add(range);
    if (match != Match::kSome) continue;

    int64_t first = range.begin;
    file.Read(group, predicate.columns, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
      // A deleted row's value must not make the predicate fail.
      const RowRange whole = {first, first + batch->num_rows()};
      std::vector<RowRange> ranges = left_out.GapsIn(whole);
      for (RowRange& rows : ranges) rows = {rows.begin - first, rows.end - first};
      std::vector<int64_t> rows = expr::SelectRows(predicate.condition, *batch, ranges);
      for (int64_t& row : rows) row += first;
      selected.Add(rows);
      first = whole.end;
    });
  }
  selected.Remove(left_out);
  return selected;
}

}  // namespace

Predicate Predicate::Before(const Field& column, int64_t limit) {
  return {{column},
          {.kind = Expr::Kind::kCompare,
           .type = {.type = Type::kBoolean},
           .args = {{.kind = Expr::Kind::kColumn, .type = column}, Expr::Literal(column, {limit})},
           .index = expr::kLess}};
}

Predicate Predicate::Always() {
  return {.condition = Expr::Literal({.type = Type::kBoolean}, expr::Datum::Of(true))};
}

bool Predicate::may_fail() const { return MayFail(condition); }

PositionSet Predicate::SelectLive(const DataFile& file) const {
  return SelectExcept(*this, file, file.hidden());
}

PositionSet Predicate::SelectStored(const DataFile& file) const {
  return SelectExcept(*this, file, {});
}

}  // namespace lakesweep
