#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "service/page/pages.h"

namespace lakesweep::service {
namespace {

constexpr size_t kTablesPerPage = 100;

// With the colour of each.
constexpr auto kFilters =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"needs attention", "attention"},
                                                                  {"failing", "failing"},
                                                                  {"overdue", "overdue"},
                                                                  {"unknown", "unknown"},
                                                                  {"out of date", ""},
                                                                  {"held", "held"},
                                                                  {"pending", "pending"},
                                                                  {"clean", "clean"},
                                                                  {"not checked", ""}});

// A verdict that may no longer hold is not shown as one, unless it is an alarm.
std::string ShownVerdict(const TableStatus& table) {
  if (table.is_out_of_date && table.verdict != "overdue") return "out of date";
  return table.verdict.value_or("not checked");
}

bool IsShown(const TableStatus& table, std::string_view show) {
  if (show == "needs attention") return !table.concerns.empty();
  if (show == "failing") return table.Has(Concern::Kind::kFailing);
  return show.empty() || show == ShownVerdict(table);
}

std::string Address(const OverviewQuery& query) {
  return Format("./?q={}&show={}&page={}", Encoded(query.text), Encoded(query.show), query.page);
}

Html RenderFilters(std::span<const TableStatus> tables, const OverviewQuery& query) {
  Html links;
  const auto add = [&](std::string_view show, std::string_view colour) {
    const auto count = std::ranges::count_if(
        tables, [&](const TableStatus& table) { return IsShown(table, show); });
    if (count == 0 && show != query.show && !show.empty() && show != "failing") return;
    links += Markup(R"(<a href="{}"{}>{}</a>)", Address({query.text, std::string(show)}),
                    Html{show == query.show ? R"( aria-current="true")" : ""},
                    Badge(count == 0 ? "" : colour,
                          Format("{}: {}", show.empty() ? "all" : show, Exact(count))));
  };
  add("", "");
  for (const auto& [show, colour] : kFilters) add(show, colour);
  return Markup(R"(<nav aria-label="Filters">{}</nav>)", links);
}

Html RenderRows(std::span<const TableStatus> tables, OverviewQuery query, Instant now) {
  if (tables.empty()) return {"<p>No table matches.</p>"};
  const size_t pages = (tables.size() + kTablesPerPage - 1) / kTablesPerPage;
  query.page = std::clamp<size_t>(query.page, 1, pages);
  Grid grid("tables", {"Table", "Verdict", "Policy", "Last success (UTC)", "Next pass",
                       "#Rows deleted", "#Reclaimed"});
  for (const TableStatus& table : tables | std::views::drop((query.page - 1) * kTablesPerPage) |
                                      std::views::take(kTablesPerPage)) {
    const TableState& state = table.state;
    const bool was_read = state.facts && !state.facts->id.empty();
    grid.AddRow({Markup("{}{}", TableLink(table.name), RenderConcerns(table)), RenderVerdict(table),
                 Text(table.policy.value_or(was_read ? "none" : "not read yet")),
                 Time(state.last_success), RenderNextPass(table, now),
                 Text(Exact(state.rows_deleted)),
                 Text(Abbreviate(static_cast<double>(state.bytes_reclaimed), "B"))});
  }
  if (pages == 1) return grid.Render();
  const auto link = [&](size_t page, std::string_view text) {
    return page < 1 || page > pages ? Html()
                                    : Markup(R"(<a href="{}"><u>{}</u></a>)",
                                             Address({query.text, query.show, page}), text);
  };
  return Markup(R"({}<nav aria-label="Pages">{}<span>Page {} of {}</span>{}</nav>)", grid.Render(),
                link(query.page - 1, "Previous"), query.page, pages, link(query.page + 1, "Next"));
}

}  // namespace

Html RenderVerdict(const TableStatus& table) {
  const std::string shown = ShownVerdict(table);
  Html verdict = Badge(shown == table.verdict ? "verdict " + shown : "verdict", shown);
  if (table.is_out_of_date) {
    verdict += Markup(R"( <span class="soft">{}</span>)",
                      shown == table.verdict ? "out of date" : "was " + table.verdict.value_or(""));
  }
  return verdict;
}

Html RenderConcerns(const TableStatus& table) {
  Html all;
  for (const Concern& concern : table.concerns) {
    all += Markup(R"(<p class="concern"><b>{}:</b> {} <span>Next: {}</span></p>)", concern.label(),
                  concern.cause, concern.next_step);
  }
  return all;
}

Html RenderNextPass(const TableStatus& table, Instant now) {
  if (!table.next_pass) return {"none"};
  return *table.next_pass <= now ? Html{"due"} : Time(table.next_pass);
}

Html RenderOverview(std::vector<TableStatus> tables, const OverviewQuery& query,
                    const Viewer& viewer, bool has_grants, Instant now) {
  if (!has_grants) {
    return Document(
        "Tables", viewer,
        Markup("<h1>You have no grants</h1><p>So you see no table. Ask an administrator "
               "to run <code>GRANT SELECT ON TABLE … TO {}</code>.",
               viewer.principal));
  }
  if (tables.empty()) {
    return Document("Tables", viewer,
                    {"<h1>No tables yet</h1><p>Set a policy with <code>ALTER TABLE … DELETE "
                     "ROWS</code>, or run <code>lakesweep discover</code>."});
  }
  const auto troubled = std::ranges::count_if(
      tables, [](const TableStatus& table) { return !table.concerns.empty(); });
  const std::string headline = Format(
      "{}, {} attention", Count(std::ssize(tables), "table"),
      troubled == 0 ? "none needs" : Format("{} need{}", troubled, troubled == 1 ? "s" : ""));
  const std::string sought = Lower(Trim(query.text));
  std::erase_if(tables, [&](const TableStatus& table) {
    return !Lower(table.name).contains(sought) &&
           !Lower(table.policy.value_or("")).contains(sought);
  });
  const Html filters = RenderFilters(tables, query);
  std::erase_if(tables, [&](const TableStatus& table) { return !IsShown(table, query.show); });
  std::ranges::stable_sort(tables, {}, [](const TableStatus& table) {
    const bool is_fine = table.concerns.empty();
    return std::tuple(is_fine, is_fine ? Concern::Kind() : table.concerns[0].kind, table.is_idle());
  });
  return Document("Tables", viewer,
                  Markup(R"(<div id="summary" data-live><h1>{}</h1>{}</div>
<form role="search" action="./">{}<input type="search" name="q" value="{}" aria-label="Name or policy" placeholder="Name or policy"><button>Filter</button></form>
<div id="list" data-live>{}</div>)",
                         headline, filters, Hidden("show", query.show), query.text,
                         RenderRows(tables, query, now)),
                  kRefreshSeconds);
}

}  // namespace lakesweep::service
