#include "app/workspace.h"

#include <algorithm>

#include "app/system_tables.h"
#include "ingest/files_state.h"
#include "sql/authorize.h"

namespace lakesweep {

Session::Workspace::Workspace(Session& session, std::pair<int64_t, int64_t> unseen_operations)
    : settings(Settings::Parse(session.settings_)),
      queries(session.catalog_, session.store_, session.clock_.Now(), settings.threads,
              *session.stop_),
      threads(session.store_, settings.threads),
      context{session.store_,
              session.clock_,
              session.executor_ == nullptr ? threads : *session.executor_,
              session.reporter_,
              settings,
              [&session](const Location& root) { return session.catalog_.OpenIfExists(root); },
              [this](std::span<const std::string> holds, const Schema& schema) {
                return queries.CompileHolds(holds, schema);
              },
              session.stop_},
      scope{{session.catalog_, queries, context},
            session.settings_,
            {},
            session.caller_ ? &*session.caller_ : nullptr} {
  sql::DefineSystemTables(scope, unseen_operations);
  if (scope.caller != nullptr) {
    queries.Restrict([this](const TableRef& table) {
      sql::RequirePrivilege(Privilege::kSelect, table, *scope.caller, scope.catalog);
    });
  } else {
    queries.Define("cloud_files_state",
                   [this](TokenSpan argument) { return ingest::CloudFilesState(argument, scope); });
  }
}

}  // namespace lakesweep
