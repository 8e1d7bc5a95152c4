#include "service/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

namespace lakesweep::service {
namespace {

double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

int64_t OverdueRows(const TableState& state) {
  int64_t rows = 0;
  for (const Json& finding : state.receipt.value("findings", Json::array()))
    rows += finding.at("overdue_rows").get<int64_t>();
  return rows;
}

std::map<std::string, int64_t> OverdueRowsByRule(const TableState& state) {
  std::map<std::string, int64_t> rows;
  for (const Json& finding : state.receipt.value("findings", Json::array())) {
    for (const Json& rule : finding.value("rules", Json::array()))
      rows[rule.at("name")] += rule.at("overdue_rows").get<int64_t>();
  }
  return rows;
}

}  // namespace

std::string RenderMetrics(std::span<const TableStatus> tables, Instant now) {
  using enum prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families;
  const auto add = [&](const char* name, const char* help, prometheus::MetricType type,
                       const auto& value_of) {
    auto& family = families.emplace_back(std::string("lakesweep_") + name, help, type);
    for (const TableStatus& table : tables) {
      if (table.is_idle()) continue;
      prometheus::ClientMetric& metric = family.metric.emplace_back();
      metric.label = {{"table", table.name}};
      metric.gauge.value = metric.counter.value = static_cast<double>(value_of(table));
    }
  };
  add("last_success_timestamp_seconds", "When the last whole pass started; 0 if there was none.",
      Gauge, [](const TableStatus& table) {
        return Seconds(table.state.last_success.value_or(Instant()).time_since_epoch());
      });
  add("oldest_overdue_seconds", "For how long the oldest stored row has been overdue.", Gauge,
      [&](const TableStatus& table) {
        return std::max(0.0, Seconds(now - table.state.deadline.value_or(now)));
      });
  add("overdue_rows", "Stored rows that were overdue at the last check.", Gauge,
      [](const TableStatus& table) { return OverdueRows(table.state); });
  add("unchecked", "1 if the last check could not see all of the table.", Gauge,
      [](const TableStatus& table) { return table.verdict == "unknown"; });
  add("deleted_rows_total", "Rows that passes have deleted.", Counter,
      [](const TableStatus& table) { return table.state.rows_deleted; });
  add("reclaimed_bytes_total", "Bytes that passes have removed from storage.", Counter,
      [](const TableStatus& table) { return table.state.bytes_reclaimed; });
  add("failures_total", "Passes that failed.", Counter,
      [](const TableStatus& table) { return table.state.failures; });
  add("needs_attention", "1 if the console flags the table.", Gauge,
      [](const TableStatus& table) { return !table.concerns.empty(); });
  add("verdict_out_of_date", "1 if the table has changed since its last check, or that is old.",
      Gauge, [](const TableStatus& table) { return table.is_out_of_date; });
  auto& by_rule = families.emplace_back(
      "lakesweep_rule_overdue_rows",
      "Stored rows that were overdue under each rule at the last check.", Gauge);
  for (const TableStatus& table : tables) {
    for (const auto& [rule, rows] : OverdueRowsByRule(table.state)) {
      prometheus::ClientMetric& metric = by_rule.metric.emplace_back();
      metric.label = {{"table", table.name}, {"rule", rule}};
      metric.gauge.value = static_cast<double>(rows);
    }
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace lakesweep::service
