#pragma once

#include <span>

#include "app/table_status.h"
#include "home/history.h"
#include "service/jobs.h"
#include "service/page/frame.h"

namespace lakesweep::service {

// How far back a table's page looks.
inline constexpr std::chrono::days kShownHistory(90);
inline constexpr int kRefreshSeconds = 5;

struct OverviewQuery {
  // Part of a name or a policy.
  std::string text;
  // A verdict, `needs attention`, `failing` or `out of date`. Empty for all.
  std::string show;
  size_t page = 1;
};

// The tables that need attention come first.
Html RenderOverview(std::vector<TableStatus> tables, const OverviewQuery& query,
                    const Viewer& viewer, bool has_grants, Instant now);

struct TableView {
  TableStatus table;
  // Oldest first.
  std::vector<Operation> operations;
  // The viewer's that are under way.
  std::vector<Job> jobs;
  bool may_modify = false;
};
Html RenderTable(const TableView& view, const Viewer& viewer, Instant now);

Html RenderJob(const Job& job, const Viewer& viewer);

// The parts that the overview and a table's page share.
Html RenderVerdict(const TableStatus& table);
Html RenderConcerns(const TableStatus& table);
Html RenderNextPass(const TableStatus& table, Instant now);

}  // namespace lakesweep::service
