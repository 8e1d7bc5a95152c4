#include "app/session.h"

#include <boost/scope/scope_exit.hpp>
#include <cstdlib>

#include "app/workspace.h"
#include "base/text.h"
#include "ingest/source_paths.h"
#include "sql/authorize.h"

namespace lakesweep {
namespace {

template <typename Statement>
sql::Result ExecuteInContext(const Statement& statement, sql::StatementContext& scope) {
  try {
    return sql::Execute(statement, scope);
  } catch (const std::exception& exception) {
    // A stream's errors name their table already.
    if constexpr (requires { statement.table; } &&
                  !std::is_same_v<Statement, sql::RefreshStreamingTable>) {
      throw InContext(AsError(exception), statement.table.ToString(), scope.progress);
    }
    throw AsError(exception);
  }
}

}  // namespace

std::filesystem::path DefaultHome() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (auto home = variable("LAKESWEEP_HOME"); !home.empty()) return home;
  const auto data = variable("XDG_DATA_HOME");
  return (data.is_absolute() ? data : variable("HOME") / ".local/share") / "lakesweep";
}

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

void Session::RunSql(std::string_view script, const ResultVisitor& show) {
  const Tokens tokens = Tokenize(script);
  for (const TokenSpan text : SplitTokens(tokens, ";")) {
    if (text.empty()) continue;
    if (const sql::Result result = Execute(sql::Parse(text), Upper(text[0].text))) show(result);
  }
}

sql::Result Session::Execute(const sql::Statement& statement, const std::string& verb) {
  if (caller_) sql::Authorize(statement, *caller_, catalog_);
  Workspace work(*this);
  work.context.RequireRunning();
  work.scope.progress.step = verb;
  // A statement that fails may have changed something too.
  const boost::scope::scope_exit observe([&] { ObserveAfter(statement, work); });
  return std::visit([&](const auto& which) { return ExecuteInContext(which, work.scope); },
                    statement);
}

std::shared_ptr<arrow::Table> Session::RunQueryOf(const Alert& alert, int64_t until) {
  return Workspace(*this, {alert.seen, until}).queries.Run(Tokenize(alert.query));
}

std::vector<Session::Target> Session::ToTargets(const std::vector<std::string>& tables,
                                                std::vector<Location> (Home::*list)()) {
  std::vector<Target> targets;
  targets.reserve(tables.size());
  for (const std::string& argument : tables)
    targets.push_back({WithoutSecrets(argument),
                       [this, argument] { return catalog_.Locate(ToTableRef(argument)); }});
  if (!targets.empty()) return targets;
  for (const Location& root : (catalog_.home().*list)()) targets.push_back(Target::At(root));
  return targets;
}

void Session::UnlessHomeIsDamaged(const std::function<void()>& use_home) try {
  use_home();
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kDamaged) throw;
  if (std::exchange(has_warned_of_home_, true)) return;
  reporter_.Warn(
      Format("{} Its names, switches and streams are left out. Put back a copy, or "
             "delete it and run `lakesweep discover`.",
             error.what()));
}

std::set<Location> Session::FindCheckpoints(const Table& table, const Context& context) {
  std::vector<StreamEntry> streams;
  UnlessHomeIsDamaged([&] { streams = catalog_.home().ListStreams(); });
  return ingest::FindCheckpoints(table, streams, context);
}

TableRef Session::ToTableRef(const std::string& argument) {
  if (argument.contains('`')) {
    const Tokens tokens = Tokenize(argument);
    Cursor in(tokens);
    TableRef table = TakeTable(in);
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
    if (IsLoss(error) || error.kind() == ErrorKind::kUsage) return path;
    throw;
  }
  if (named != folder && catalog_.OpenIfExists(folder)) {
    throw BadUsage("AMBIGUOUS_TABLE",
                   "It is both a table's name and another table's folder. Write ./{} or {}.",
                   argument, catalog_.DisplayName(named));
  }
  return name;
}

}  // namespace lakesweep
