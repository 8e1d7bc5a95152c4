#pragma once

#include "app/session.h"
#include "retention/lake.h"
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

// Equal for one table with the same columns and properties.
std::string HashDefinition(const TableInfo& info);

// The tables of a retention file, with what each lacks. The lists go together.
struct Session::Survey {
  retention::File file;
  std::vector<retention::LakeTable> lake;
  std::vector<TablePlan> plans;
  // As they would be after applying the file.
  std::vector<Properties> properties;
};

}  // namespace lakesweep
