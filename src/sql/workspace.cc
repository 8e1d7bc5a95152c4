#include "sql/workspace.h"

#include <algorithm>

#include "ingest/files_state.h"
#include "sql/authorize.h"
#include "sql/system_tables.h"

namespace lakesweep {
namespace {

Predicate CompileHold(QueryEngine& queries, const std::string& where, const Schema& schema) {
  const Tokens tokens = Tokenize(where);
  // A hold must mean the same from an empty home.
  if (std::ranges::any_of(tokens, [](const Token& token) { return token.Is("select"); }))
    throw Refused("UNSUPPORTED_SQL", "A hold takes no subquery. List its values.");
  return queries.Compile(tokens, schema, "target");
}

}  // namespace

Session::Workspace::Workspace(Session& session, std::pair<int64_t, int64_t> unseen_operations)
    : settings(Settings::Parse(session.settings_)),
      queries(session.catalog_, session.store_, session.clock_.Now(), settings.threads,
              *session.stop_),
      threads(session.store_, &queries, settings.threads),
      context{session.store_,
              session.clock_,
              session.executor_ == nullptr ? threads : *session.executor_,
              session.reporter_,
              settings,
              [&session](const Location& root) { return session.catalog_.OpenIfExists(root); },
              [this](const std::string& where, const Schema& schema) {
                return CompileHold(queries, where, schema);
              },
              session.stop_},
      scope{session.catalog_,
            session.settings_,
            queries,
            context,
            {},
            session.caller_ ? &*session.caller_ : nullptr} {
  sql::DefineSystemTables(scope, unseen_operations);
  if (scope.caller != nullptr) {
    queries.Restrict([this](const TableRef& table) {
      sql::RequirePrivilege(Privilege::kSelect, table, *scope.caller, scope.catalog);
    });
  } else {
    queries.Define("cloud_files_state", [this](TokenSpan argument) {
      return ingest::CloudFilesState(argument, {scope.catalog, queries, context});
    });
  }
}

}  // namespace lakesweep
