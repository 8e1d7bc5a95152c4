#include "sql/session.h"

#include <algorithm>
#include <ranges>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "ingest/files_state.h"
#include "sql/scope.h"

namespace lakesweep {
namespace {

template <typename Statement>
sql::Result ExecuteInContext(const Statement& statement, sql::Scope& scope) {
  try {
    return sql::Execute(statement, scope);
  } catch (const std::exception& exception) {
    if constexpr (requires { statement.table; }) {
      throw InContext(AsError(exception), statement.table.ToString(), scope.progress);
    }
    throw AsError(exception);
  }
}

std::string_view StatusOf(const StepReport& step, PassMode mode) {
  if (step.error) return step.has_changes() ? "partly done" : "failed";
  if (step.skipped) return "skipped";
  if (!step.has_changes()) return "nothing due";
  return mode == PassMode::kDryRun ? "planned" : "done";
}

}  // namespace

Session::Session(ObjectStore& store, const Clock& clock, Reporter& reporter,
                 std::filesystem::path home, Properties settings)
    : store_(store),
      clock_(clock),
      reporter_(reporter),
      catalog_(store, clock, std::move(home)),
      settings_(std::move(settings)) {
  Settings::Parse(settings_);
  store_.Configure(settings_);
}

Context Session::MakeContext(Executor& executor, const Settings& settings) {
  return {store_,   clock_,
          executor, reporter_,
          settings, [this](const Location& root) { return catalog_.OpenIfExists(root); }};
}

void Session::RunSql(std::string_view script, const ResultVisitor& show) {
  const Tokens tokens = Tokenize(script);
  for (const TokenSpan text : SplitTokens(tokens, ";")) {
    if (text.empty()) continue;
    const sql::Statement statement = sql::Parse(text);
    const Settings settings = Settings::Parse(settings_);
    QueryEngine queries(catalog_, store_, clock_.Now(), settings.threads);
    ThreadExecutor executor(store_, &queries, settings.threads);
    const Context context = MakeContext(executor, settings);
    queries.Define("cloud_files_state", [&](TokenSpan argument) {
      return ingest::CloudFilesState(argument, {catalog_, queries, context});
    });
    sql::Scope scope{catalog_, settings_, queries, context, {.step = Upper(text[0].text)}};
    const sql::Result result =
        std::visit([&](const auto& which) { return ExecuteInContext(which, scope); }, statement);
    if (result) show(result);
  }
}

TableRef Session::ToTableRef(const std::string& argument) {
  if (argument.contains('`')) {
    const Tokens tokens = Tokenize(argument);
    Cursor in(tokens);
    TableRef table = in.TakeTable();
    in.ExpectEnd();
    return table;
  }
  TableRef path{.path = argument};
  if (argument.contains('/') || argument.starts_with('.')) return path;
  const Location folder = catalog_.Locate(path);
  const auto parts = Split(argument, '.');
  TableRef name{.name = {parts.begin(), parts.end()}};
  if (!store_.Stat(folder)) return name;
  Location named;
  try {
    named = catalog_.Locate(name);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound || error.kind() == ErrorKind::kUsage) return path;
    throw;
  }
  if (named != folder && catalog_.OpenIfExists(folder)) {
    throw BadUsage("AMBIGUOUS_TABLE",
                   "It is both a table's name and another table's folder. Write ./{} or {}.",
                   argument, catalog_.DisplayName(named));
  }
  return name;
}

TablePass Session::RunPassOn(const std::string& label, const std::function<Location()>& locate,
                             PassMode mode) {
  TablePass pass{WithoutSecrets(label)};
  const Traffic before = store_.traffic();
  try {
    const Location root = locate();
    pass.table = catalog_.DisplayName(root);
    const auto table = catalog_.Open(root);
    const PassSwitch own = OwnPassSwitch(table->info().properties);
    if ((own == PassSwitch::kInherit ? catalog_.home().InheritedSwitch(root) : own) ==
        PassSwitch::kDisable) {
      pass.steps = {
          {.step = "PASS", .detail = "predictive optimization is disabled", .skipped = true}};
      return pass;
    }
    const Settings settings = Settings::Parse(settings_);
    ThreadExecutor executor(store_, nullptr, settings.threads);
    pass.steps = RunPass(*table, mode, MakeContext(executor, settings));
  } catch (const std::exception& exception) {
    pass.steps = {{.step = "PASS", .error = AsError(exception)}};
  }
  // The first step is also charged with opening the table.
  Traffic first = store_.traffic() - before;
  for (const StepReport& step : pass.steps | std::views::drop(1)) first = first - step.traffic;
  pass.steps.front().traffic = first;
  StepReport& last = pass.steps.back();
  if (!last.error) return pass;
  StepReport total{.step = last.step};
  for (const StepReport& step : pass.steps) {
    if (mode == PassMode::kDryRun) break;
    total.rows += step.step == "DELETE" ? step.rows : 0;
    total.files_removed += step.files_removed;
    total.files_added += step.files_added;
  }
  last.error = InContext(*last.error, pass.table, total);
  return pass;
}

std::vector<TablePass> Session::RunPasses(const std::vector<std::string>& tables, PassMode mode) {
  std::vector<TablePass> passes;
  passes.reserve(tables.size());
  for (const std::string& argument : tables) {
    passes.push_back(
        RunPassOn(argument, [&] { return catalog_.Locate(ToTableRef(argument)); }, mode));
  }
  if (!tables.empty()) return passes;
  for (const Location& root : catalog_.home().ListEnrolled()) {
    passes.push_back(RunPassOn(root.ToString(), [&] { return root; }, mode));
  }
  if (passes.empty()) {
    reporter_.Note(
        "No table is enrolled in this home. Set a policy with ALTER TABLE … DELETE ROWS.");
  }
  return passes;
}

std::shared_ptr<arrow::Table> ToResult(const std::vector<TablePass>& passes, PassMode mode) {
  using arrow::field;
  const auto& text = arrow::utf8();
  const auto& count = arrow::int64();
  RowBuilder rows(
      {field("table", text), field("step", text), field("status", text), field("rows", count),
       field("files_removed", count), field("files_added", count), field("bytes_removed", count),
       field("bytes_added", count), field("gone_by", arrow::date32()), field("detail", text),
       field("requests", count), field("bytes_read", count), field("bytes_written", count)});
  for (const TablePass& pass : passes) {
    for (const StepReport& step : pass.steps) {
      rows.Append(
          {{"table", pass.table},
           {"step", step.step},
           {"status", StatusOf(step, mode)},
           {"rows", step.rows},
           {"files_removed", step.files_removed},
           {"files_added", step.files_added},
           {"bytes_removed", step.bytes_removed},
           {"bytes_added", step.bytes_added},
           {"gone_by", step.gone_by ? Json(ToMicros(*step.gone_by) / kMicrosPerDay) : Json()},
           {"detail", step.error ? step.error->error_class() : step.detail},
           {"requests", step.traffic.requests},
           {"bytes_read", step.traffic.bytes_read},
           {"bytes_written", step.traffic.bytes_written}});
    }
  }
  return rows.Finish();
}

}  // namespace lakesweep
