// `status` and `discover`, which give a row for each of many tables.

#include <algorithm>

#include <arrow/type.h>

#include "app/workspace.h"
#include "base/arrow_json.h"
#include "base/text.h"
#include "catalog/table_folders.h"
#include "home/schedule.h"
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
                {"policy", OrNull(DescribePolicy(table->info().properties))}});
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
                   field("last_verdict", text), field("blockers", text),
                   field("last_error", text)});
  const auto to_second = [](Instant time) {
    return ToMicros(std::chrono::floor<std::chrono::seconds>(time));
  };
  for (const Target& target : ToTargets(tables, &Home::ListKnown)) {
    const Workspace work(*this);
    Json row = DescribeTable(
        target.label, target.locate, work.scope, [&](const Table& table, Json& counts) {
          const auto policy = Policy::Read(table.info());
          if (!policy) return;
          counts["expired_rows"] = EstimateExpiredRows(table, work.context, clock_.Now());
          counts["overdue_rows"] =
              EstimateExpiredRows(table, work.context, clock_.Now() - GracePeriod(table, *policy));
        });
    const TableState state =
        row.contains("location")
            ? Schedule(catalog_.home()).Read(Location::Parse(row["location"].get<std::string>()))
            : TableState();
    row.update({{"last_run", OrNull(state.last_run.transform(to_second))},
                {"last_verdict", state.receipt.value("verdict", Json())},
                {"last_error", state.last_error}});
    if (row["passes"] != "disabled" && (state.next_run || !row["policy"].is_null()))
      row["next_run"] = to_second(state.next_run.value_or(clock_.Now()));
    rows.Append(row);
  }
  return rows.Finish();
}

std::shared_ptr<arrow::Table> Session::Discover(const std::string& prefix,
                                                const std::string& schema) {
  const auto dotted = [](const std::string& name) {
    return Split(name, '.') | std::ranges::to<std::vector<std::string>>();
  };
  const Location folder = catalog_.Locate({.path = prefix});
  const bool may_be_catalog = !prefix.contains('/') && !store_.Stat(folder);
  const auto in_catalog = may_be_catalog ? catalog_.ListExternal(dotted(prefix)) : std::nullopt;
  const std::vector<Location> tables = in_catalog ? *in_catalog : FindTableFolders(store_, folder);
  if (tables.empty())
    throw NotFound("TABLE_OR_VIEW_NOT_FOUND",
                   "{} is not a folder or an Iceberg catalog with tables in it.",
                   WithoutSecrets(prefix));
  const FullName name_space = catalog_.Complete(dotted(schema), 2);
  catalog_.RequireNamespace(name_space);

  const auto& text = arrow::utf8();
  RowBuilder rows({arrow::field("table", text), arrow::field("format", text),
                   arrow::field("policy", text), arrow::field("blockers", text),
                   arrow::field("location", text)});
  for (const Location& address : tables) {
    const Workspace work(*this);
    work.context.RequireRunning();
    if (!in_catalog) Register(address, folder, name_space, catalog_.home());
    rows.Append(DescribeTable(
        address.ToString(), [&] { return address; }, work.scope,
        [&](const Table& table, Json& /*row*/) {
          catalog_.UpdateEnrolment(table);
          RegisterAsClone(table, work.context);
        }));
  }
  return rows.Finish();
}

}  // namespace lakesweep
