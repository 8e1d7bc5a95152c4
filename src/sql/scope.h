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

// What one statement works with.
struct Scope {
  Catalog& catalog;
  Properties& settings;
  QueryEngine& queries;
  const Context& context;
  // What it has changed so far, for its error message.
  StepReport progress;
  // Null unless the statement came over HTTP.
  const Rights* caller = nullptr;

  std::unique_ptr<Table> Open(const TableRef& table) const { return catalog.Open(table); }
};

// namespaces.cc
Result Execute(const Set& statement, Scope& scope);
Result Execute(const Use& statement, Scope& scope);
Result Execute(const CreateNamespace& statement, Scope& scope);
Result Execute(const SwitchNamespace& statement, Scope& scope);
Result Execute(const ShowTables& statement, Scope& scope);
Result Execute(const DropTable& statement, Scope& scope);
// create.cc
Result Execute(const CreateTable& statement, Scope& scope);
// alter.cc
Result Execute(const AlterTable& statement, Scope& scope);
Result Execute(const SetPolicy& statement, Scope& scope);
// restore.cc
Result Execute(const Restore& statement, Scope& scope);
// legal_holds.cc
Result Execute(const SetHold& statement, Scope& scope);
Result Execute(const DropHold& statement, Scope& scope);
// grants.cc
Result Execute(const CreatePrincipal& statement, Scope& scope);
Result Execute(const DropPrincipal& statement, Scope& scope);
Result Execute(const ShowPrincipals& statement, Scope& scope);
Result Execute(const ChangeGrants& statement, Scope& scope);
Result Execute(const ShowGrants& statement, Scope& scope);
// alert_statements.cc
Result Execute(const CreateAlert& statement, Scope& scope);
Result Execute(const DropAlert& statement, Scope& scope);
Result Execute(const ShowAlerts& statement, Scope& scope);
// describe.cc
Result Execute(const ShowProperties& statement, Scope& scope);
Result Execute(const Describe& statement, Scope& scope);
// insert.cc
Result Execute(const Insert& statement, Scope& scope);
// streams.cc
Result Execute(const CreateStreamingTable& streaming, Scope& scope);
Result Execute(const RefreshStreamingTable& statement, Scope& scope);
// removal.cc
Result Execute(const Delete& statement, Scope& scope);
Result Execute(const Reorg& statement, Scope& scope);
Result Execute(const Vacuum& statement, Scope& scope);

inline Result Execute(const Select& statement, Scope& scope) {
  return scope.queries.Run(statement.query);
}

// Appends `rows`, whose columns are the table's `targets`. Returns how many there were.
int64_t AppendRows(Table& table, const arrow::Table& rows, const std::vector<std::string>& targets,
                   Scope& scope);
// Those that the statement sets, checked. `others` are the table's remaining ones.
Properties PropertiesOf(const CreateTable& statement, const Properties& others,
                        const Schema& schema);
// The properties of a policy, with the column spelled as the table has it.
Properties PolicyProperties(const PolicyClause& policy, const Properties& others,
                            Duration file_retention, const Schema& schema);

// Refuses to rename or drop a column that a hold names.
void RequireNotHoldColumn(const Table& table, const ColumnPath& path);
// Checks and commits a change of properties, and keeps the table's enrolment in step.
void ChangeTableProperties(Table& table, ChangeProperties change, Scope& scope);
// Makes a change that has been checked, and has the home and the schedule follow it.
void CommitProperties(Table& table, const ChangeProperties& change, Scope& scope);

}  // namespace lakesweep::sql
