// CREATE TABLE: a new table, a clone, or a name for one that exists.

#include <algorithm>
#include <ranges>

#include <arrow/table.h>

#include "base/text.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/vacuum/clones.h"
#include "sql/property_changes.h"
#include "table/conventions.h"
#include "table/publish.h"

namespace lakesweep::sql {

ChangeProperties PropertiesOf(const CreateTable& statement, const Properties& others,
                              const Schema& schema) {
  ChangeProperties change{CheckOwnProperties(statement.definition.properties)};
  const Properties given = change.AppliedTo(others);
  // There may be no table to ask yet. Each pass checks a deadline against the real retention.
  const Duration retention = std::max(IntervalProperty(given, kDeltaFileRetention),
                                      IntervalProperty(given, kIcebergFileRetention))
                                 .value_or(kDefaultFileRetention);
  for (const auto& [name, clause] : statement.rules) {
    StoreRule(name, clause, given, retention, schema, change);
    for (const auto& [path, partition] :
         std::views::cartesian_product(clause.cleared, statement.definition.partition_columns)) {
      if (MayRead(partition, path))
        throw InRule(
            name, Refused("RULE_CANNOT_CLEAR_COLUMN", "The table is partitioned by {}.", path[0]));
    }
  }
  if (!RulesAndHolds::Of(change.set).rules.empty())
    BindRules(change.AppliedTo(others), schema, retention);
  return change;
}

namespace {

std::unique_ptr<Table> CreateNew(const CreateTable& statement, const Location& location,
                                 StatementContext& scope) {
  TableDefinition definition = statement.definition;
  if (scope.catalog.FindExternal(statement.table.name))
    definition.location = statement.location.transform(Location::Parse);
  const Result rows = statement.query.empty() ? nullptr : scope.queries.Run(statement.query);
  if (rows && definition.schema.empty()) {
    for (const auto& field : rows->fields()) definition.schema.push_back(FromArrowField(*field));
  }
  if (definition.schema.empty()) {
    throw NotFound(
        "DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_TXN_LOG",
        "There is no table at {} to register. Check the path, or give columns to create one.",
        location);
  }
  definition.properties = PropertiesOf(statement, {}, definition.schema).set;
  std::vector<std::string> names(definition.schema.size());
  std::ranges::transform(definition.schema, names.begin(), &Field::name);
  // Rows that do not fit must not leave an empty table behind.
  const Result fitted = rows ? scope.queries.Fit(*rows, definition.schema, names, {}, {}) : nullptr;
  auto table = scope.catalog.Create(location, definition);
  scope.progress.files_added = 1;
  if (fitted) AppendRows(*table, *fitted, names, scope);
  return table;
}

void RequireSameFormat(const TableDefinition& given, const TableInfo& info) {
  if (given.format.empty() || given.format == info.format) return;
  throw Failed("WRONG_TABLE_FORMAT", "The table at {} has the format {}.", info.root, info.format);
}

std::unique_ptr<Table> CreateClone(const CreateTable& statement, const TableRef& from,
                                   const Location& location, StatementContext& scope) {
  auto source = scope.catalog.Open(from);
  if (statement.clone_as_of)
    source = source->Travel(scope.queries.Evaluate(*statement.clone_as_of));
  RequireUnusedFolder(scope.context.store, location);
  const TableInfo& info = source->info();
  RequireSameFormat(statement.definition, info);
  const ChangeProperties change = PropertiesOf(statement, info.properties, info.layout->schema);
  CheckRules(*source, change, scope.context);
  auto clone = CreateShallowClone(*source, location, change.set, scope.context);
  // The source may store a rule of the same name in other properties.
  if (!change.unset.empty()) clone->Alter(ChangeProperties{.unset = change.unset});
  return clone;
}

void RequireSameShape(const TableDefinition& given, const TableInfo& info) {
  const auto shape = [](const Schema& schema) {
    return Lower(TypeName({.type = Type::kStruct, .children = schema}));
  };
  if (!given.schema.empty() && shape(given.schema) != shape(info.layout->schema)) {
    throw Failed("DELTA_CREATE_TABLE_SCHEME_MISMATCH",
                 "The table at {} has other columns: {}. Leave the columns out to register it.",
                 info.root, shape(info.layout->schema));
  }
  if (!given.partition_columns.empty() &&
      !std::ranges::equal(given.partition_columns, info.partition_columns, EqualsIgnoreCase)) {
    throw Failed("DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING",
                 "The table at {} is partitioned by ({}).", info.root,
                 Join(info.partition_columns, ", "));
  }
}

void Adopt(const CreateTable& statement, Table& table, StatementContext& scope) {
  const TableInfo& info = table.info();
  const bool brings_rows = !statement.query.empty() || statement.clone_source;
  if (brings_rows) {
    throw Failed("DELTA_TABLE_ALREADY_EXISTS", "There is already a table at {}.", info.root);
  }
  RequireSameFormat(statement.definition, info);
  RequireSameShape(statement.definition, info);
  const ChangeProperties change = PropertiesOf(statement, info.properties, info.layout->schema);
  RegisterAsClone(table, scope.context);
  if (!change.set.empty()) ChangeTableProperties(table, change, scope);
}

Error NameTaken(const FullName& name) {
  return Failed("TABLE_OR_VIEW_ALREADY_EXISTS",
                "{} exists already. Choose another name, or add IF NOT EXISTS.", Join(name, "."));
}

}  // namespace

Result Execute(const CreateTable& statement, StatementContext& scope) {
  Catalog& catalog = scope.catalog;
  const auto outside = catalog.FindExternal(statement.table.name);
  const bool named = !statement.table.name.empty() && !outside;
  const FullName name = named ? catalog.Complete(statement.table.name, 3) : FullName();
  if (named && catalog.home().FindTable(name)) {
    if (statement.if_not_exists) return nullptr;
    throw NameTaken(name);
  }
  std::string path = named ? statement.location.value_or("") : statement.table.path;
  if (named && !statement.location) path = catalog.home().NewTableFolder(name).ToString();
  const Location location = outside ? *outside : catalog.Locate({.path = path});

  auto table = catalog.OpenIfExists(location);
  if (table && !named && statement.if_not_exists) return nullptr;
  if (table && outside) throw NameTaken(statement.table.name);
  if (outside && statement.clone_source)
    throw Refused("UNSUPPORTED_SQL",
                  "A shallow clone needs a path, or a name in lakesweep's own home.");
  if (outside && statement.location)
    table = catalog.OpenUnregistered(location, {.format = statement.definition.format,
                                                .location = Location::Parse(*statement.location)});
  const bool is_new = table == nullptr;
  if (table) {
    Adopt(statement, *table, scope);
    if (outside) catalog.Register(location);
  } else if (statement.clone_source) {
    table = CreateClone(statement, *statement.clone_source, location, scope);
  } else {
    table = CreateNew(statement, location, scope);
  }
  if (named && !catalog.home().AddTable({name, location}) && !statement.if_not_exists) {
    throw NameTaken(name);
  }
  catalog.UpdateEnrolment(*table);
  if (is_new) UpdateCopy(*table, scope.context);
  return nullptr;
}

}  // namespace lakesweep::sql
