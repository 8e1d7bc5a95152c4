#pragma once

#include "sql/scope.h"
#include "sql/session.h"

namespace lakesweep {

// What one statement, or one table's turn in a command, works with.
struct Session::Workspace {
  explicit Workspace(Session& session, std::pair<int64_t, int64_t> unseen_operations = {});

  Settings settings;
  QueryEngine queries;
  ThreadExecutor threads;
  Context context;
  sql::Scope scope;
};

}  // namespace lakesweep
