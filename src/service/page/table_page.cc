#include <algorithm>
#include <map>
#include <ranges>

#include "app/table_pass.h"
#include "base/text.h"
#include "service/page/chart.h"
#include "service/page/pages.h"

namespace lakesweep::service {
namespace {

std::string DateOfDay(int64_t day) { return FormatDate(FromMicros(day * kMicrosPerDay)); }

// Nothing goes without a pass, and a row that is still in use waits for two.
Instant PassThatClears(const Json& finding, const TableStatus& table, Instant now) {
  const Instant next = std::max(table.next_pass.value_or(now), now);
  Instant due =
      Member<int64_t>(finding, "clears_at")
          .transform(FromMicros)
          .value_or(FromMicros((finding.at("clears").get<int64_t>() + 1) * kMicrosPerDay));
  const std::string place = finding.at("place");
  if (std::ranges::contains(
          std::array{Place::kLiveFiles, Place::kDeletionVectors, Place::kDeleteFiles}, place,
          [](Place one) { return ToString(one); }))
    due += next - table.checked.value_or(now) + std::chrono::seconds(1);
  return due <= next
             ? next
             : next + ((((due - next - Duration(1)) / table.interval) + 1) * table.interval);
}

std::string ForecastOfFindings(const TableStatus& table, Instant now) {
  std::optional<Instant> rows_gone;
  std::optional<Instant> traces_gone;
  bool some_stay = false;
  for (const Json& finding : table.state.receipt.at("findings")) {
    auto& gone = IsOnlyMetadata(finding.at("place").get<std::string>()) ? traces_gone : rows_gone;
    if (finding.at("clears").is_null()) {
      some_stay = true;
    } else {
      gone = std::max(gone, std::optional(PassThatClears(finding, table, now)));
    }
  }
  if (!rows_gone && !traces_gone)
    return "what is listed below stays in storage until a hold ends or someone acts";
  if (!table.next_pass || table.Has(Concern::Kind::kFailing) || table.Has(Concern::Kind::kLate))
    return "deleted data stays in storage until someone acts, since no pass is getting to it";
  std::string forecast = rows_gone ? "the deleted bytes will be gone by " + FormatDate(*rows_gone)
                                   : "the deleted rows are gone from the data files";
  if (traces_gone > rows_gone)
    forecast += ", and their last traces in metadata by " + FormatDate(traces_gone.value());
  return forecast + (some_stay ? ", except what is listed below without a date" : "");
}

// When the deleted bytes will be gone, in a sentence.
std::string Forecast(const TableStatus& table, Instant now) {
  if (!table.checked)
    return "It has not been checked yet, so it is not known when its deleted bytes will be gone.";
  const Json& findings = table.state.receipt.at("findings");
  std::string forecast = "all expired and deleted rows are gone from storage";
  if (std::ranges::any_of(findings,
                          [](const Json& one) { return one.at("verdict") == "unknown"; })) {
    forecast = "it is not known when the deleted bytes will be gone: the check could not see all";
  } else if (!findings.empty()) {
    forecast = ForecastOfFindings(table, now);
  }
  if (table.is_out_of_date) return Format("By the last check, which is out of date, {}.", forecast);
  return Format("{}{}.", Upper(forecast.substr(0, 1)), forecast.substr(1));
}

Html RenderFacts(const std::vector<std::pair<std::string_view, Html>>& facts) {
  Html list;
  for (const auto& [name, value] : facts) list += Markup("<div><dt>{}<dd>{}</div>", name, value);
  return Markup("<dl>{}</dl>", list);
}

Html RenderRules(const TableFacts& facts) {
  if (facts.id.empty()) return {};
  Grid grid("rules", {"Name", "Kind", "What it covers"});
  for (const auto& [name, text] : facts.rules) grid.AddRow({Text(name), {"rule"}, Text(text)});
  for (const auto& [name, where] : facts.holds)
    grid.AddRow({Text(name), {"hold"}, Text(where.empty() ? "the whole table" : where)});
  return Markup("<h2>Rules and holds</h2>{}", grid.empty() ? Html{"<p>None.</p>"} : grid.Render());
}

Html RenderCheck(const TableStatus& table) {
  if (!table.checked) return {};
  const Json& receipt = table.state.receipt;
  const auto count = [](const Json& object, const char* key) {
    return Text(Member<int64_t>(object, key).transform(Exact).value_or("–"));
  };
  Grid grid("findings", {"Still stored in", "Verdict", "#Expired rows", "#Overdue",
                         "#Other deleted", "#Files", "May go from", "Why"});
  for (const Json& finding : receipt.at("findings")) {
    const auto text = [&](const char* key) { return finding.at(key).get<std::string>(); };
    grid.AddRow({Text(text("place")), Badge(text("verdict"), text("verdict")),
                 count(finding, "rows"), count(finding, "overdue_rows"),
                 count(finding, "other_rows"), count(finding, "files"),
                 Markup("<time>{}</time>",
                        Member<int64_t>(finding, "clears").transform(DateOfDay).value_or("–")),
                 Markup(R"({}<div class="soft">{}</div>)", text("reason"), text("remedy"))});
  }
  return Markup(
      R"(<h2>The last check</h2>{}{}<p class="soft">{}</p><p><a href="receipt?name={}">Download the receipt</a></p>)",
      RenderFacts(
          {{"Checked (UTC)", Time(table.checked)},
           {"Version",
            Text(Member<int64_t>(receipt, "version") ? JsonText(receipt.at("version")) : "–")},
           {"Table id", Text(receipt.value("table_id", ""))},
           {"Live rows", count(receipt, "live_rows")},
           {"Files listed", count(receipt, "files_listed")},
           {"Files read", count(receipt, "files_read")}}),
      grid.empty() ? Html() : grid.Render(), receipt.value("not_covered", ""), Encoded(table.name));
}

Html RenderActions(const TableView& view, const Viewer& viewer) {
  if (!view.may_modify) {
    return Markup(R"(<p class="soft">This page is read-only. Maintenance from here needs {}.</p>)",
                  viewer.principal.empty() ? "a principal with MODIFY" : "the privilege MODIFY");
  }
  const auto button = [](Action::Kind kind, std::string_view text) {
    return Markup(R"(<button name="action" value="{}">{}</button>)", ToString(kind), text);
  };
  using enum Action::Kind;
  const Html name = Hidden("name", view.table.name);
  const Duration retention(view.table.state.facts.value_or(TableFacts()).retention_micros);
  return Markup(
      "<h2>Maintenance</h2>{}{}",
      Form("preview", viewer,
           Markup("{}{}{}{}{}", name, button(kCheck, "Check now"), button(kPass, "Preview a pass"),
                  button(kOptimize, "Preview OPTIMIZE"), button(kPurge, "Preview PURGE"))),
      Form(
          "preview", viewer,
          Markup(
              R"({}<label for="retain">Retention</label><input id="retain" name="retain" size="10" placeholder="{}">{})",
              name, FormatInterval(retention), button(kVacuum, "Preview VACUUM"))));
}

int64_t Metric(const Operation& operation, std::string_view key) {
  return ParseNumber<int64_t>(FindProperty(operation.metrics, key).value_or("")).value_or(0);
}

Html RenderCharts(std::span<const Operation> operations) {
  DailyChart disposition{"Where the rows stand",
                         {"live", "expired", "soft-deleted", "awaiting vacuum", "gone"}};
  DailyChart reclaimed{"Bytes reclaimed", {"reclaimed"}, "B"};
  DailyChart cost{"Cost, in millionths of an estimated DBU", {"cost"}};
  for (const Operation& operation : operations) {
    const int64_t day = ToDays(operation.started);
    const auto metric = [&](const char* key) {
      return static_cast<double>(Metric(operation, key));
    };
    const auto add = [&](DailyChart& chart, double value) {
      chart.days.try_emplace(day, 1).first->second[0] += value;
    };
    add(cost, operation.usage * 1e6);
    add(reclaimed, operation.metrics.contains("number_of_deleted_files")
                       ? metric("amount_of_data_deleted_bytes")
                       : 0);
    if (!operation.metrics.contains("number_of_live_rows")) continue;
    disposition.days[day] = {metric("number_of_live_rows"), metric("number_of_expired_rows"),
                             metric("number_of_soft_deleted_rows"),
                             metric("number_of_rows_awaiting_vacuum"),
                             metric("number_of_gone_rows")};
  }
  return Markup(R"({}<div class="charts">{}{}</div>)", disposition.Render(), reclaimed.Render(),
                cost.Render());
}

Html RenderSteps(std::span<const Operation> operations) {
  constexpr int kMostSteps = 30;
  Grid grid("steps",
            {"Step", "Started (UTC)", "#Rows", "#Files removed", "#Bytes", "Asked by", "Outcome"});
  for (const Operation& step : operations | std::views::reverse | std::views::take(kMostSteps)) {
    const auto first_of = [&](std::string_view keys) {
      for (const std::string_view key : Split(keys, ' ')) {
        if (FindProperty(step.metrics, key)) return Text(Exact(Metric(step, key)));
      }
      return Html();
    };
    Html outcome{"done"};
    if (const auto verdict = FindProperty(step.metrics, "verdict"))
      outcome = Badge(*verdict, *verdict);
    if (!step.error_class.empty())
      outcome = Markup(R"(<b class="error">{}</b><div class="soft">{}</div>)", step.error_class,
                       step.error);
    grid.AddRow(
        {Text(step.type), Time(step.started),
         first_of("number_of_deleted_rows number_of_purged_rows number_of_updated_rows "
                  "number_of_inserted_rows"),
         first_of("number_of_removed_files number_of_deleted_files number_of_compacted_files"),
         first_of("amount_of_data_deleted_bytes amount_of_data_compacted_bytes"),
         Text(FindProperty(step.metrics, kRequestedBy).value_or("")), outcome});
  }
  return grid.empty() ? Html() : Markup("<h2>Recent steps</h2>{}", grid.Render());
}

// Without those of the tables that were in its place before.
std::span<const Operation> OwnOperations(const TableView& view) {
  const std::string& id = view.table.state.table_id;
  const std::span all(view.operations);
  const auto foreign = std::ranges::find_last_if(
      all, [&](const Operation& one) { return !one.table_id.empty() && one.table_id != id; });
  if (foreign.empty() || id.empty()) return all;
  return {std::ranges::find(foreign, id, &Operation::table_id), all.end()};
}

}  // namespace

Html RenderTable(const TableView& view, const Viewer& viewer, Instant now) {
  const TableStatus& table = view.table;
  const TableState& state = table.state;
  Html head = Markup(R"(<h1>{} {}</h1><p class="lead">{}</p>{}{})", Breakable(table.name),
                     RenderVerdict(table), Forecast(table, now), RenderConcerns(table),
                     RenderFacts({{"Last success (UTC)", Time(state.last_success)},
                                  {"Next pass", RenderNextPass(table, now)},
                                  {"Nearest deadline", Time(state.deadline)},
                                  {"Rows deleted", Text(Exact(state.rows_deleted))},
                                  {"Bytes reclaimed", Text(Exact(state.bytes_reclaimed))}}));
  for (const Job& job : view.jobs)
    head += Markup(R"(<p>Under way: <a href="job?id={}">{}</a></p>)", job.id, job.title());
  return Document(
      table.name, viewer,
      Markup(R"(<div id="state" data-live>{}</div>{}<div id="details" data-live>{}{}{}{}</div>)",
             head, RenderActions(view, viewer), RenderRules(state.facts.value_or(TableFacts())),
             RenderCheck(table), RenderCharts(OwnOperations(view)),
             RenderSteps(OwnOperations(view))),
      kRefreshSeconds);
}

}  // namespace lakesweep::service
