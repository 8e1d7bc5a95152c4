// Streaming tables, and what they share with `ingest`.

#include "sql/streams.h"

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "ingest/files_state.h"
#include "ingest/streaming_query.h"
#include "ingest/table_stream.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/rules/rule_properties.h"
#include "sql/property_changes.h"
#include "table/own_properties.h"

namespace lakesweep::sql {
namespace {

using ingest::StoredDefinition;
using ingest::StreamingQuery;

ingest::StreamOptions FileOptions(const StreamingQuery& query, const StatementContext& scope) {
  Properties options = query.file_options;
  // Unlike Auto Loader, read_files infers types by default.
  if (!FindProperty(options, "inferColumnTypes") &&
      !FindProperty(options, "cloudFiles.inferColumnTypes"))
    options["inferColumnTypes"] = "true";
  return ingest::StreamOptions::Parse(options, scope.context.settings.clean_when_idle);
}

// Lets the query's names mean what they did when it was defined.
class InNamespace {
 public:
  InNamespace(Catalog& catalog, const FullName& name_space)
      : catalog_(catalog), before_(catalog.current_schema()) {
    if (catalog.home().HasNamespace(name_space)) catalog.Use(name_space);
  }
  InNamespace(const InNamespace&) = delete;
  ~InNamespace() { catalog_.Return(before_); }

 private:
  Catalog& catalog_;
  FullName before_;
};

Result RunStream(const StoredDefinition& stored, const std::string& label,
                 ingest::Target::Definition target, StatementContext& scope) {
  const StreamingQuery query = StreamingQuery::Parse(Tokenize(stored.query));
  const InNamespace as_defined(scope.catalog, stored.name_space);

  const Location checkpoint = ingest::CheckpointOfTable(target.root);
  target.query = query.select;
  ingest::StreamReport report;
  try {
    if (query.table) {
      ingest::RunTableStream(
          {Location::Parse(stored.source), checkpoint, query.skip_change_commits, target}, scope,
          report);
    } else {
      ingest::StreamOptions options = FileOptions(query, scope);
      options.clean.destination = stored.move_destination.transform(Location::Parse);
      ingest::FileStream stream(scope, {stored.source, checkpoint, std::move(options), target});
      stream.Run(*scope.context.stop, report);
      RequireNoBadFiles(report, scope.context.reporter);
      if (stream.table() == nullptr) {
        throw Failed("CANNOT_INFER_SCHEMA",
                     "The source has no file to take the columns from. Give read_files the options "
                     "format and schema.");
      }
    }
  } catch (const std::exception& exception) {
    scope.progress.rows = report.rows;
    throw InStreamContext(AsError(exception), scope.progress.step, label, report);
  }
  scope.progress.rows = report.rows;
  return ToResult(label, report);
}

StoredDefinition Define(const CreateTable& statement, StatementContext& scope) {
  const StreamingQuery query = StreamingQuery::Parse(statement.query);
  StoredDefinition stored{.query = ToSql(statement.query),
                          .name_space = scope.catalog.current_schema()};
  stored.source =
      (query.table ? scope.catalog.Locate(*query.table) : Location::Parse(*query.files)).ToString();
  if (query.files)
    stored.move_destination =
        FileOptions(query, scope).clean.destination.transform(&Location::ToString);
  return stored;
}

void RequireSameSource(const StoredDefinition& stored, const TableInfo& info) {
  const auto old = StoredDefinition::Read(info.properties);
  if (!old)
    throw Failed("TABLE_OR_VIEW_ALREADY_EXISTS", "The table at {} is not a streaming table.",
                 info.root);
  if (Location::Parse(old->source) != Location::Parse(stored.source)) {
    throw Refused("STREAMING_TABLE_SOURCE_CHANGED",
                  "The table streams from {}. For another source, create another table.",
                  old->source);
  }
}

void RequireSamePlace(const CreateTable& statement, const TableInfo& info,
                      StatementContext& scope) {
  if (statement.location && scope.catalog.Locate({.path = *statement.location}) != info.root) {
    throw Refused("STREAMING_TABLE_LOCATION_CHANGED",
                  "The table lies at {}. For another place, create another table.", info.root);
  }
  const auto& wanted = statement.definition.partition_columns;
  if (!wanted.empty() && !std::ranges::equal(wanted, info.partition_columns, EqualsIgnoreCase)) {
    throw Refused("STREAMING_TABLE_PARTITIONING_CHANGED",
                  "The table is partitioned by ({}). For other partitions, create another table.",
                  Join(info.partition_columns, ", "));
  }
}

// Its rules become those of the statement, which may be none.
void Redefine(const CreateTable& statement, const StoredDefinition& stored, Table& table,
              StatementContext& scope) {
  const TableInfo& info = table.info();
  ChangeProperties no_rules;
  for (const RulesAndHolds& old :
       {RulesAndHolds::Of(info.properties), ReadVanished(table, scope.context.store)}) {
    for (const std::string& name : old.rules | std::views::keys) EraseRule(name, no_rules);
  }
  ChangeProperties change =
      PropertiesOf(statement, no_rules.AppliedTo(info.properties), info.layout->schema);
  std::erase_if(no_rules.unset, [&](const std::string& key) { return change.set.contains(key); });
  change.unset = std::move(no_rules.unset);
  CheckRules(table, change, scope.context);
  change.set[std::string(property::kStreamingDefinition)] = stored.Encode();
  CommitProperties(table, change, scope);
}

}  // namespace

ingest::Target::Definition TargetOf(const TableRef& table, CreateTable definition,
                                    StatementContext& scope) {
  Catalog& catalog = scope.catalog;
  const auto refuses = [](const std::string& format) {
    return !format.empty() && !FindFormat(format)->takes_streams;
  };
  if (refuses(definition.definition.format) || refuses(table.format)) {
    throw Refused("ICEBERG_UNSUPPORTED_FEATURE", "lakesweep cannot stream into an Iceberg table.");
  }
  const auto outside = catalog.FindExternal(table.name);
  if (outside) definition.definition.location = definition.location.transform(Location::Parse);
  const FullName name =
      table.name.empty() || outside ? FullName() : catalog.Complete(table.name, 3);
  const auto named = name.empty() ? outside : catalog.home().FindTable(name);
  std::string path = name.empty() ? table.path : definition.location.value_or("");
  // The same folder each time, so that a run that dies before the name is taken leaves nothing
  // else.
  if (path.empty() && !named) path = catalog.home().FolderForStream(name).ToString();
  const Location location = named ? *named : catalog.Locate({.path = path});
  const Location root = catalog.FindRoot(location, definition.definition);
  if (!named && !name.empty() && catalog.OpenIfExists(location))
    catalog.home().AddTable({name, location});
  const auto create = [&catalog, &context = scope.context, name, location,
                       definition = std::move(definition)](const Schema& columns) {
    TableDefinition wanted = definition.definition;
    if (wanted.schema.empty()) wanted.schema = columns;
    const auto own = wanted.properties.extract(std::string(property::kStreamingDefinition));
    CreateTable checked = definition;
    checked.definition.properties = wanted.properties;
    wanted.properties = PropertiesOf(checked, {}, wanted.schema).set;
    wanted.properties.merge(ingest::PropertiesForNames(wanted.schema));
    if (own) wanted.properties[own.key()] = own.mapped();
    std::unique_ptr<Table> made;
    try {
      made = catalog.Create(location, wanted);
    } catch (const Error&) {
      made = catalog.OpenIfExists(location);
      if (!made) throw;
    }
    if (!name.empty()) catalog.home().AddTable({name, location});
    catalog.UpdateEnrolment(*made);
    UpdateCopy(*made, context);
    return made;
  };
  return {location, root, create};
}

Result ToResult(const std::string& table, const ingest::StreamReport& report) {
  arrow::FieldVector columns = {arrow::field("table", arrow::utf8())};
  Json row = {{"table", table}};
  for (const auto& [name, count] : std::initializer_list<std::pair<const char*, int64_t>>{
           {"batches", report.batches},
           {"rows", report.rows},
           {"files_loaded", report.files_loaded},
           {"bytes_loaded", report.bytes_loaded},
           {"files_skipped", report.files_skipped},
           {"files_failed", std::ssize(report.bad_files)},
           {"files_cleaned", report.files_cleaned}}) {
    columns.push_back(arrow::field(name, arrow::int64()));
    row[name] = count;
  }
  RowBuilder rows(columns);
  rows.Append(row);
  return rows.Finish();
}

void RequireNoBadFiles(const ingest::StreamReport& report, Reporter& reporter) {
  constexpr size_t kMostNamed = 20;
  if (report.bad_files.empty()) return;
  const Error& first = report.bad_files.front();
  for (const Error& other : report.bad_files | std::views::drop(1) | std::views::take(kMostNamed)) {
    reporter.Warn(other.ToString());
  }
  throw Failed(first.error_class(),
               "{} Nothing was loaded from {}, which the next run tries again.", first.what(),
               report.bad_files.size() == 1
                   ? "this file"
                   : Format("this file or {} more", report.bad_files.size() - 1));
}

Error InStreamContext(const Error& error, std::string_view step, std::string_view table,
                      const ingest::StreamReport& report) {
  const bool is_partial = report.has_changes() && error.kind() != ErrorKind::kRetryable;
  const std::string changes = Format(" The run loaded {} from {}.", Count(report.rows, "row"),
                                     Count(report.files_loaded, "file"));
  return {is_partial ? ErrorKind::kPartial : error.kind(), error.error_class(),
          Format("{} of {}: {}{}", step, table, error.what(), report.has_changes() ? changes : "")};
}

Result Execute(const CreateStreamingTable& streaming, StatementContext& scope) {
  CreateTable statement = streaming.definition;
  const std::string label = statement.table.ToString();
  StoredDefinition stored;
  ingest::Target::Definition target;
  try {
    stored = Define(statement, scope);

    CreateTable with_definition = statement;
    with_definition.definition.properties[std::string(property::kStreamingDefinition)] =
        stored.Encode();
    target = TargetOf(statement.table, with_definition, scope);
    if (const auto table = scope.catalog.OpenIfExists(target.location)) {
      if (statement.if_not_exists) return nullptr;
      if (!streaming.or_refresh)
        throw Failed("TABLE_OR_VIEW_ALREADY_EXISTS",
                     "It exists already. Write CREATE OR REFRESH to change its definition.");
      RequireSameSource(stored, table->info());
      RequireSamePlace(statement, table->info(), scope);
      target.rule_columns = RuleColumns(statement.definition.properties);
      for (const RuleClause& clause : statement.rules | std::views::values)
        target.rule_columns.append_range(clause.ReadColumns());
      target.redefine = [&](Table& opened) { Redefine(statement, stored, opened, scope); };
    }
  } catch (const std::exception& exception) {
    throw InContext(AsError(exception), label, scope.progress);
  }
  return RunStream(stored, label, std::move(target), scope);
}

Result Execute(const RefreshStreamingTable& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  const auto stored = StoredDefinition::Read(table->info().properties);
  if (!stored)
    throw Failed("NOT_A_STREAMING_TABLE", "{} is not a streaming table.",
                 statement.table.ToString());
  return RunStream(*stored, statement.table.ToString(), {table->info().address, table->info().root},
                   scope);
}

}  // namespace lakesweep::sql
