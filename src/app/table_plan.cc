#include "app/table_plan.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"

namespace lakesweep {

std::string_view TablePlan::status() const {
  if (error) return "failed";
  if (!is_covered) return "uncovered";
  if (edits.empty()) return "unchanged";
  return is_applied ? "applied" : "differs";
}

std::shared_ptr<arrow::Table> ToResult(std::span<const TablePlan> plans, bool with_passes) {
  using arrow::field;
  arrow::FieldVector columns = {field("table", arrow::utf8()), field("status", arrow::utf8())};
  for (const char* name : {"rows_deleted", "rows_cleared", "bytes_deleted", "bytes_rewritten"}) {
    if (with_passes) columns.push_back(field(name, arrow::int64()));
  }
  columns.append_range(std::array{field("changes", arrow::utf8()), field("detail", arrow::utf8())});
  RowBuilder rows(columns);
  for (const TablePlan& plan : plans) {
    Json row = {{"table", plan.table},
                {"status", plan.status()},
                {"changes", Join(plan.edits, "; ")},
                {"detail", plan.error ? plan.error->error_class() : Join(plan.remarks, "; ")}};
    if (plan.first_pass) {
      const PassTotals totals = PassTotals() += *plan.first_pass;
      row.update({{"rows_deleted", totals.rows_deleted},
                  {"rows_cleared", totals.rows_cleared},
                  {"bytes_deleted", totals.bytes_deleted},
                  {"bytes_rewritten", totals.bytes_rewritten}});
    }
    rows.Append(row);
  }
  return rows.Finish();
}

std::optional<Error> CombineFailures(std::span<const TablePlan> plans) {
  const auto has_failed = [](const TablePlan& plan) { return plan.error.has_value(); };
  const auto first = std::ranges::find_if(plans, has_failed);
  if (first == plans.end()) return std::nullopt;
  const Error& error = first->error.value();
  return std::ranges::all_of(plans, has_failed)
             ? error
             : PartlyDone(error.error_class(), "{}", error.what());
}

}  // namespace lakesweep
