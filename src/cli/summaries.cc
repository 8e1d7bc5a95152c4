#include "cli/summaries.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/render.h"

namespace lakesweep {
namespace {

// "delete 3 rows (1.2 kB) and rewrite 5.0 kB".
std::string DescribeWork(const PassTotals& totals) {
  return Format(
      "delete {} ({}){} and rewrite {}", Count(totals.rows_deleted, "row"),
      ReadableSize(totals.bytes_deleted),
      totals.rows_cleared > 0 ? ", clear columns in " + Count(totals.rows_cleared, "row") : "",
      ReadableSize(totals.bytes_rewritten));
}

bool IsQuiet(const StepReport& step) {
  return !step.has_changes() && !step.error && !step.skipped && step.unparsed_by_rule.empty();
}

}  // namespace

std::vector<TablePass> WithQuietOnesFolded(std::vector<TablePass> passes) {
  for (TablePass& pass : passes) {
    if (passes.size() == 1 || pass.steps.size() == 1 || !std::ranges::all_of(pass.steps, IsQuiet))
      continue;
    StepReport whole{std::string(kWholePass)};
    for (const StepReport& step : pass.steps) {
      whole.gone_by = std::max(whole.gone_by, step.gone_by);
      whole.traffic.requests += step.traffic.requests;
      whole.traffic.bytes_read += step.traffic.bytes_read;
      whole.traffic.bytes_written += step.traffic.bytes_written;
    }
    pass.steps = {whole};
  }
  return passes;
}

void PrintPasses(const arrow::Table& rows, std::span<const TablePass> passes, PassMode mode,
                 std::ostream& out) {
  PrintTable(rows, out, Sizes::kReadable);
  if (passes.size() > 1) {
    PassTotals totals;
    for (const TablePass& pass : passes) totals += pass;
    const int64_t failed =
        std::ranges::count_if(passes, [](const TablePass& pass) { return !pass.errors().empty(); });
    out << Format(
        "\n{}{}, {} with errors: {} deleted, {} cleared, {} rewritten, {} removed from storage.\n",
        mode == PassMode::kDryRun ? "Planned for " : "", Count(std::ssize(passes), "table"), failed,
        Count(totals.rows_deleted, "row"), totals.rows_cleared,
        ReadableSize(totals.bytes_rewritten), ReadableSize(totals.bytes_reclaimed));
  }
  out.flush();
}

void PrintPlans(std::span<const TablePlan> plans, std::ostream& out) {
  for (const TablePlan& plan : plans) {
    std::vector<std::string> lines = plan.edits;
    lines.append_range(plan.remarks);
    const PassTotals totals = PassTotals() += plan.first_pass.value_or(TablePass());
    if (totals.rows_deleted + totals.rows_cleared + totals.bytes_rewritten > 0)
      lines.push_back("the first pass would " + DescribeWork(totals));
    out << Printable(Format("{}: {}", plan.table, plan.status())) << '\n';
    for (const std::string& line : lines) out << "  " << Printable(line) << '\n';
  }
}

std::string DescribeTotals(std::span<const TablePlan> plans) {
  std::map<std::string_view, int64_t> by_status;
  std::optional<PassTotals> totals;
  for (const TablePlan& plan : plans) {
    ++by_status[plan.status()];
    if (plan.first_pass) totals = totals.value_or(PassTotals()) += *plan.first_pass;
  }
  std::vector<std::string> counts;
  counts.reserve(by_status.size());
  for (const auto& [status, count] : by_status)
    counts.push_back(Format("{} {}", count, status == "differs" && count > 1 ? "differ" : status));
  return Format("{}: {}.{}", Count(std::ssize(plans), "table"), Join(counts, ", "),
                totals ? Format(" The first pass would {}.", DescribeWork(*totals)) : "");
}

}  // namespace lakesweep
