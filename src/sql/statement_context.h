#pragma once

#include <memory>

#include <arrow/type_fwd.h>

#include "catalog/catalog.h"
#include "lifecycle/context.h"
#include "lifecycle/step_report.h"
#include "query/query_engine.h"
#include "sql/statement.h"

namespace lakesweep::sql {

// Null for a statement that has nothing to show.
using Result = std::shared_ptr<arrow::Table>;

// A QueryContext, with the state of one statement and its session.
struct StatementContext : QueryContext {
  Properties& settings;
  // What it has changed so far, for its error message.
  StepReport progress;
  // Null unless the statement came over HTTP.
  const Rights* caller = nullptr;
  // The table that it is about.
  std::shared_ptr<Table> opened;

  std::shared_ptr<Table> Open(const TableRef& table) { return opened = catalog.Open(table); }
};

// namespaces.cc
Result Execute(const Set& statement, StatementContext& scope);
Result Execute(const Use& statement, StatementContext& scope);
Result Execute(const CreateNamespace& statement, StatementContext& scope);
Result Execute(const SwitchNamespace& statement, StatementContext& scope);
Result Execute(const ShowTables& statement, StatementContext& scope);
Result Execute(const DropTable& statement, StatementContext& scope);
// create.cc
Result Execute(const CreateTable& statement, StatementContext& scope);
// alter.cc
Result Execute(const AlterTable& statement, StatementContext& scope);
// rules.cc
Result Execute(const SetRule& statement, StatementContext& scope);
Result Execute(const DropRule& statement, StatementContext& scope);
Result Execute(const ShowRules& statement, StatementContext& scope);
// restore.cc
Result Execute(const Restore& statement, StatementContext& scope);
// legal_holds.cc
Result Execute(const SetHold& statement, StatementContext& scope);
Result Execute(const DropHold& statement, StatementContext& scope);
// grants.cc
Result Execute(const CreatePrincipal& statement, StatementContext& scope);
Result Execute(const DropPrincipal& statement, StatementContext& scope);
Result Execute(const ShowPrincipals& statement, StatementContext& scope);
Result Execute(const ChangeGrants& statement, StatementContext& scope);
Result Execute(const ShowGrants& statement, StatementContext& scope);
// alert_statements.cc
Result Execute(const CreateAlert& statement, StatementContext& scope);
Result Execute(const DropAlert& statement, StatementContext& scope);
Result Execute(const ShowAlerts& statement, StatementContext& scope);
// describe.cc
Result Execute(const ShowProperties& statement, StatementContext& scope);
Result Execute(const Describe& statement, StatementContext& scope);
// insert.cc
Result Execute(const Insert& statement, StatementContext& scope);
// streams.cc
Result Execute(const CreateStreamingTable& streaming, StatementContext& scope);
Result Execute(const RefreshStreamingTable& statement, StatementContext& scope);
// removal.cc
Result Execute(const Delete& statement, StatementContext& scope);
Result Execute(const Reorg& statement, StatementContext& scope);
Result Execute(const Optimize& statement, StatementContext& scope);
Result Execute(const DropRef& statement, StatementContext& scope);
Result Execute(const Vacuum& statement, StatementContext& scope);

inline Result Execute(const Select& statement, StatementContext& scope) {
  return scope.queries.Run(statement.query);
}

// Appends `rows`, whose columns are the table's `targets`. Returns how many there were.
int64_t AppendRows(Table& table, const arrow::Table& rows, const std::vector<std::string>& targets,
                   StatementContext& scope);
// The properties and rules that the statement sets, checked. `others` are the table's present ones.
ChangeProperties PropertiesOf(const CreateTable& statement, const Properties& others,
                              const Schema& schema);

}  // namespace lakesweep::sql
