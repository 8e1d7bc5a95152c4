#pragma once

#include "app/session.h"
#include "sql/statement_context.h"

namespace lakesweep {

// Owns the contexts of one statement, or of one table's turn in a command.
struct Session::Workspace {
  explicit Workspace(Session& session, std::pair<int64_t, int64_t> unseen_operations = {});

  Settings settings;
  QueryEngine queries;
  ThreadExecutor threads;
  Context context;
  sql::StatementContext scope;
};

}  // namespace lakesweep
