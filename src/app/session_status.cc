// `status`, `discover` and `doctor`, which survey tables and stores.

#include <algorithm>

#include <arrow/type.h>

#include "app/table_status.h"
#include "app/workspace.h"
#include "base/arrow_json.h"
#include "base/text.h"
#include "lifecycle/blockers.h"
#include "lifecycle/rewrite/expire.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/vacuum/clones.h"

namespace lakesweep {
namespace {

// The table's row of an overview. What `add` throws becomes a blocker.
Json DescribeTable(const std::string& label, const std::function<Location()>& locate,
                   const sql::StatementContext& scope,
                   const std::function<void(const Table&, Json&)>& add) {
  Json row = {{"table", label}};
  std::vector<std::string> blockers;
  try {
    const Location address = locate();
    row.update({{"table", scope.catalog.DisplayName(address)}, {"location", address.ToString()}});
    const auto table = scope.catalog.Open(address);
    row.update({{"format", table->info().format},
                {"policy", OrNull(DescribeRules(table->info().properties))}});
    blockers = FindBlockers(*table, scope.context);
    const bool is_disabled = scope.catalog.PassSwitchOf(table->info()) == PassSwitch::kDisable;
    if (is_disabled) blockers.emplace_back("predictive optimization is disabled");
    row["passes"] = is_disabled ? "disabled" : "enabled";
    add(*table, row);
  } catch (const std::exception& exception) {
    const Error error = AsError(exception);
    const std::string text = error.ToString();
    if (!std::ranges::contains(blockers, text)) blockers.push_back(text);
  }
  row["blockers"] = Join(blockers, "; ");
  return row;
}

void CountRows(const Table& table, const Context& context, Json& row) {
  const std::vector<Rule> rules = ReadRules(table, table.info().properties);
  if (rules.empty()) return;
  auto expired = EstimateRows(table, context, rules, Lateness::kExpired);
  auto overdue = EstimateRows(table, context, rules, Lateness::kOverdue);
  row["expired_rows"] =
      std::ranges::fold_left(expired | std::views::values, int64_t{0}, std::plus());
  row["overdue_rows"] =
      std::ranges::fold_left(overdue | std::views::values, int64_t{0}, std::plus());
  if (rules.size() == 1 && rules[0].name == kDefaultRule) return;
  std::vector<std::string> shares;
  shares.reserve(rules.size());
  for (const Rule& rule : rules)
    shares.push_back(
        Format("{}: {} expired, {} overdue", rule.name, expired[rule.name], overdue[rule.name]));
  row["rows_by_rule"] = Join(shares, "; ");
}

// Its path below the prefix, made into one name that is free in the schema.
void Register(const Location& table, const Location& prefix, FullName name, Home& home) {
  constexpr size_t kMaxBytes = 180;
  if (home.NameOf(table)) return;
  std::string base = Lower(table.RelativeTo(prefix).value_or(table.name()));
  std::ranges::replace_if(
      base,
      [](unsigned char c) { return c <= ' ' || c == '/' || c == '.' || c == '-' || c == '='; },
      '_');
  if (base.empty() || base.size() > kMaxBytes) base = "table";
  name.push_back(base);
  for (int copy = 2; !home.AddTable({name, table}); ++copy)
    name.back() = Format("{}_{}", base, copy);
}

}  // namespace

std::shared_ptr<arrow::Table> Session::Status(const std::vector<std::string>& tables) {
  using arrow::field;
  const auto& text = arrow::utf8();
  RowBuilder rows({field("table", text), field("policy", text), field("passes", text),
                   field("last_run", Timestamp()), field("next_run", Timestamp()),
                   field("expired_rows", arrow::int64()), field("overdue_rows", arrow::int64()),
                   field("last_verdict", text), field("blockers", text), field("last_error", text),
                   field("rows_by_rule", text), field("out_of_date", arrow::boolean()),
                   field("attention", text), field("next_step", text)});
  const auto to_second = [](Instant time) {
    return ToMicros(std::chrono::floor<std::chrono::seconds>(time));
  };
  const StatusReader statuses(catalog_, nullptr, clock_.Now());
  for (const Target& target : ToTargets(tables, &Home::ListTracked)) {
    const Workspace work(*this);
    std::optional<TableState> before;
    const auto locate = [&] {
      return before.emplace(Schedule(catalog_.home()).Read(target.locate())).table;
    };
    bool was_opened = false;
    Json row =
        DescribeTable(target.label, locate, work.scope, [&](const Table& table, Json& counts) {
          was_opened = true;
          const TableState& state = before.value();
          const auto changes =
              Observe(state.table, {&table, "", {state.changes}, /*is_thorough=*/true});
          CountRows(table, work.context, counts);
          // Time alone can undo a verdict.
          if (changes && counts.value("overdue_rows", 0) > 0 &&
              state.receipt.value("verdict", "") == "clean")
            Observe(state.table, {&table, "", {changes, /*changed_storage=*/true}});
        });
    if (before && !was_opened && before->is_tracked()) Look(before->table);
    const TableStatus table = before ? statuses.Read(before->table).value() : TableStatus();
    row.update(table.DescribeConcerns());
    row.update({{"last_run", OrNull(table.state.last_run.transform(to_second))},
                {"next_run", OrNull(table.next_pass.transform(to_second))},
                {"last_verdict", OrNull(table.verdict)},
                {"out_of_date", table.is_out_of_date},
                {"last_error", table.state.last_error}});
    rows.Append(row);
  }
  return rows.Finish();
}

std::vector<Diagnosis> Session::Diagnose(const std::string& address) {
  const Location place = catalog_.Locate(ToTableRef(address));
  const bool is_in_catalog = Catalog::IsInCatalog(place);
  return lakesweep::Diagnose(is_in_catalog ? catalog_.Open(place)->info().root : place, settings_,
                             is_in_catalog ? "the catalog's identity, or else yours," : "",
                             Workspace(*this).context);
}

std::shared_ptr<arrow::Table> Session::Discover(const std::string& prefix,
                                                const std::string& schema) {
  const auto [folder, tables, others] = catalog_.ListSource(prefix);
  const FullName name_space =
      catalog_.Complete(Split(schema, '.') | std::ranges::to<std::vector<std::string>>(), 2);
  catalog_.RequireNamespace(name_space);

  const auto& text = arrow::utf8();
  RowBuilder rows({arrow::field("table", text), arrow::field("format", text),
                   arrow::field("policy", text), arrow::field("blockers", text),
                   arrow::field("location", text)});
  for (const Location& address : tables) {
    const Workspace work(*this);
    work.context.RequireRunning();
    if (folder) Register(address, *folder, name_space, catalog_.home());
    rows.Append(DescribeTable(
        address.ToString(), [&] { return address; }, work.scope,
        [&](const Table& table, Json& /*row*/) {
          catalog_.UpdateEnrolment(table);
          Observe(address, {&table, "", {Schedule(catalog_.home()).Read(address).changes}});
          RegisterAsClone(table, work.context);
        }));
  }
  for (const auto& [name, format] : others)
    rows.Append({{"table", name},
                 {"format", format},
                 {"blockers", "passed over: not a Delta or Iceberg table"}});
  return rows.Finish();
}

}  // namespace lakesweep
