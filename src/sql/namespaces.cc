// The statements about the session and the home, which touch no table.

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "ingest/files_state.h"
#include "sql/statement_context.h"
#include "storage/options.h"

namespace lakesweep::sql {
namespace {

FullName Complete(const NamespaceRef& name_space, StatementContext& scope) {
  return scope.catalog.Complete(name_space.name, name_space.full_parts);
}

}  // namespace

Result Execute(const Set& statement, StatementContext& scope) {
  if (statement.value) {
    Settings::Parse({{statement.key, *statement.value}});
    SetProperty(scope.settings, statement.key, *statement.value);
    scope.context.store.Configure(scope.settings);
    return nullptr;
  }
  auto value = FindProperty(scope.settings, statement.key);

  const std::string key = Lower(statement.key);
  if (value &&
      (StorageOptions::Has(key) || key.starts_with("spark.hadoop.") || key.contains("secret")) &&
      !key.starts_with("lakesweep.")) {
    value = "*********(redacted)";
  }
  RowBuilder rows({arrow::field("key", arrow::utf8()), arrow::field("value", arrow::utf8())});
  rows.Append({{"key", statement.key}, {"value", value.value_or("<undefined>")}});
  return rows.Finish();
}

Result Execute(const Use& statement, StatementContext& scope) {
  scope.catalog.Use(Complete(statement.name_space, scope));
  return nullptr;
}

Result Execute(const CreateNamespace& statement, StatementContext& scope) {
  const FullName name = Complete(statement.name_space, scope);
  if (!scope.catalog.home().CreateNamespace(name) && !statement.if_not_exists) {
    throw Failed(name.size() == 1 ? "CATALOG_ALREADY_EXISTS" : "SCHEMA_ALREADY_EXISTS",
                 "{} exists already. Add IF NOT EXISTS to accept that.", Join(name, "."));
  }
  return nullptr;
}

Result Execute(const SwitchNamespace& statement, StatementContext& scope) {
  const FullName name = Complete(statement.name_space, scope);
  scope.catalog.RequireNamespace(name);
  scope.catalog.home().SetSwitch(name, statement.value);
  return nullptr;
}

Result Execute(const ShowTables& statement, StatementContext& scope) {
  const FullName schema = scope.catalog.Complete(statement.schema, 2);
  scope.catalog.RequireNamespace(schema);
  RowBuilder rows(
      {arrow::field("database", arrow::utf8()), arrow::field("tableName", arrow::utf8()),
       arrow::field("isTemporary", arrow::boolean()), arrow::field("location", arrow::utf8())});
  for (const NamedTable& table : scope.catalog.home().ListTables(schema)) {
    if (scope.caller != nullptr && !scope.caller->Sees(table.name)) continue;
    rows.Append({{"database", table.name[1]},
                 {"tableName", table.name[2]},
                 {"isTemporary", false},
                 {"location", table.location.ToString()}});
  }
  return rows.Finish();
}

Result Execute(const DropTable& statement, StatementContext& scope) {
  Catalog& catalog = scope.catalog;
  Location location;
  try {
    location = catalog.Locate(statement.table);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound && statement.if_exists) return nullptr;
    throw;
  }
  if (statement.table.name.empty() || catalog.FindExternal(statement.table.name)) {
    while (const auto name = catalog.home().NameOf(location))
      catalog.home().ForgetTable({*name, location});
    catalog.home().SetEnrolled(location, false);
    catalog.home().SetStreaming(location, false);
  } else {
    catalog.home().ForgetTable({catalog.Complete(statement.table.name, 3), location});
  }
  catalog.home().Untrack(location);
  catalog.home().RemoveStream(ingest::CheckpointOfTable(location));
  scope.context.reporter.Note(catalog.FindExternal(statement.table.name)
                                  ? "Forgot the table. It stays in its catalog."
                                  : Format("Forgot the table. Its files stay in {}.", location));
  return nullptr;
}

}  // namespace lakesweep::sql
