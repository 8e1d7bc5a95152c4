#include "service/page/status_page.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <arrow/util/uri.h>

#include "base/text.h"
#include "service/page/chart.h"

namespace lakesweep::service {
namespace {

Html Time(const std::optional<Instant>& time) {
  if (!time) return {"–"};
  std::string text = FormatTime(*time).substr(0, std::string_view("YYYY-MM-DDThh:mm").size());
  std::ranges::replace(text, 'T', ' ');
  return Markup("<time>{}</time>", text);
}

std::string VerdictOf(const TableOverview& table, Instant now) {
  // A deadline can pass between two checks.
  if (table.state.deadline && *table.state.deadline < now) return "overdue";
  return table.state.receipt.value("verdict", "not checked");
}

Html Badge(const std::string& verdict) {
  return Markup(R"(<span class="verdict {0}">{0}</span>)", verdict);
}

std::string PolicyOf(const TableOverview& table) {
  const bool is_known = table.is_idle || !table.state.receipt.value("format", "").empty();
  return Member<std::string>(table.state.receipt, "policy")
      .value_or(is_known ? "none" : "not read yet");
}

Html NextRun(const TableOverview& table) {
  return table.is_idle || table.state.next_run ? Time(table.state.next_run) : Html{"now"};
}

double Metric(const Operation& operation, std::string_view key) {
  return ParseNumber<double>(FindProperty(operation.metrics, key).value_or("")).value_or(0);
}

Html RenderCharts(std::span<const Operation> operations) {
  DailyChart disposition{"Where the rows stand",
                         {"live", "expired", "soft-deleted", "awaiting vacuum", "gone"},
                         "",
                         1110};
  DailyChart reclaimed{"Bytes reclaimed", {"reclaimed"}, "B"};
  DailyChart cost{"Cost, in millionths of an estimated DBU", {"cost"}};
  for (const Operation& operation : operations) {
    const int64_t day = ToDays(operation.started);
    const auto add = [&](DailyChart& chart, double value) {
      chart.days.try_emplace(day, 1).first->second[0] += value;
    };
    add(cost, operation.usage * 1e6);
    add(reclaimed, operation.metrics.contains("number_of_deleted_files")
                       ? Metric(operation, "amount_of_data_deleted_bytes")
                       : 0);
    if (!operation.metrics.contains("number_of_live_rows")) continue;
    disposition.days[day] = {Metric(operation, "number_of_live_rows"),
                             Metric(operation, "number_of_expired_rows"),
                             Metric(operation, "number_of_soft_deleted_rows"),
                             Metric(operation, "number_of_rows_awaiting_vacuum"),
                             Metric(operation, "number_of_gone_rows")};
  }
  return Markup(R"({}<div class="charts">{}{}</div>)", disposition.Render(), reclaimed.Render(),
                cost.Render());
}

Html RenderFindings(const Json& receipt) {
  Html rows;
  for (const Json& finding : receipt.value("findings", Json::array())) {
    const auto text = [&](const char* key) { return finding.at(key).get<std::string>(); };
    const auto clears = Member<int64_t>(finding, "clears");
    rows += Markup(
        R"(<tr><td>{}<td>{}<td class="number">{}<td class="number">{}<td><time>{}</time><td>{}<div class="soft">{}</div>)",
        text("place"), Badge(text("verdict")), finding.at("rows").get<int64_t>(),
        finding.at("files").get<int64_t>(),
        clears ? FormatDate(FromMicros(*clears * kMicrosPerDay)) : "–", text("reason"),
        text("remedy"));
  }
  if (rows.markup.empty()) return {};
  return Markup(
      R"(<h2>Still stored</h2><table id="findings"><tr><th>Place<th>Verdict<th class="number">Expired rows<th class="number">Files<th>Clears<th>Why{}</table>)",
      rows);
}

Html RenderSteps(std::span<const Operation> operations) {
  constexpr int kMostSteps = 30;
  Html rows;
  for (const Operation& step : operations | std::views::reverse | std::views::take(kMostSteps)) {
    const auto sum = [&](const char* one, const char* other) {
      return Abbreviate(Metric(step, one) + Metric(step, other));
    };
    rows += Markup(
        R"(<tr><td>{}<td>{}<td class="number">{}<td class="number">{}<td class="number">{}<td>{}<div class="error">{}</div>)",
        Time(step.started), step.type, sum("number_of_deleted_rows", "number_of_purged_rows"),
        sum("number_of_removed_files", "number_of_deleted_files"),
        Abbreviate(Metric(step, "amount_of_data_deleted_bytes"), "B"), step.status(),
        step.error.empty() ? "" : Format("[{}] {}", step.error_class, step.error));
  }
  return Markup(
      R"(<h2>Recent steps</h2><table id="steps"><tr><th>Started (UTC)<th>Step<th class="number">Rows removed<th class="number">Files<th class="number">Bytes<th>Status{}</table>)",
      rows);
}

}  // namespace

Html RenderTables(std::vector<TableOverview> tables, Instant now) {
  if (tables.empty())
    return Document("Tables", {"<h1>No tables yet</h1><p>Set a policy with <code>ALTER TABLE … "
                               "DELETE ROWS</code>, or run <code>lakesweep discover</code>."});
  std::ranges::stable_sort(tables, {}, [&](const TableOverview& table) {
    return std::tuple(VerdictOf(table, now) != "overdue", table.state.last_error.empty(),
                      VerdictOf(table, now) != "unknown", table.is_idle);
  });
  std::map<std::string, int> verdicts;
  Html rows;
  for (const TableOverview& table : tables) {
    ++verdicts[VerdictOf(table, now)];
    rows += Markup(
        R"(<tr><td><a href="table?name={}">{}</a><div class="error">{}</div><td>{}<td>{}<td>{}<td>{}<td class="number">{}<td class="number">{}</tr>)",
        arrow::util::UriEscape(table.name), table.name, table.state.last_error, PolicyOf(table),
        Badge(VerdictOf(table, now)), Time(table.state.last_success), NextRun(table),
        Abbreviate(static_cast<double>(table.state.rows_deleted)),
        Abbreviate(static_cast<double>(table.state.bytes_reclaimed), "B"));
  }
  Html summary;
  for (const auto& [verdict, count] : verdicts)
    summary += Markup(R"(<span class="verdict {0}">{1} {0}</span> )", verdict, count);
  return Document(
      "Tables",
      Markup(
          R"(<h1>{}</h1><p>{}</p><table id="tables"><tr><th>Table<th>Policy<th>Verdict<th>Last success (UTC)<th>Next pass
<th class="number">Rows deleted<th class="number">Reclaimed{}</table>)",
          Count(std::ssize(tables), "table"), summary, rows));
}

Html RenderTable(const TableOverview& table, std::span<const Operation> operations, Instant now) {
  const TableState& state = table.state;
  Html facts;
  for (const auto& [name, value] :
       {std::pair("Policy", Markup("{}", PolicyOf(table))),
        std::pair("Checked (UTC)",
                  Time(Member<int64_t>(state.receipt, "checked_at").transform(FromMicros))),
        std::pair("Last success", Time(state.last_success)), std::pair("Next pass", NextRun(table)),
        std::pair("Nearest deadline", Time(state.deadline))}) {
    facts += Markup("<div><dt>{}<dd>{}</div>", name, value);
  }
  return Document(table.name, Markup(R"(<h1>{} {}</h1><p class="error">{}</p><dl>{}</dl>{}{}{})",
                                     table.name, Badge(VerdictOf(table, now)), state.last_error,
                                     facts, RenderCharts(operations), RenderFindings(state.receipt),
                                     RenderSteps(operations)));
}

}  // namespace lakesweep::service
