#include "sql/parse_definition.h"

#include "base/text.h"
#include "table/own_properties.h"

namespace lakesweep::sql {
namespace {

using Kind = Token::Kind;

// `(item, item, …)`.
void ForEachItem(Cursor& in, const std::function<void()>& take_item) {
  in.Expect("(");
  do take_item();
  while (in.Accept(","));
  in.Expect(")");
}

Properties TakeProperties(Cursor& in) {
  Properties properties;
  ForEachItem(in, [&] {
    const std::string key = TakeKey(in);
    in.Accept("=");
    const std::string sign = in.Accept("-") ? "-" : "";
    const Token& value = in.Peek();
    if (value.kind != Kind::kString && value.kind != Kind::kNumber &&
        !value.IsAny({"true", "false"})) {
      throw in.Unexpected("a quoted value");
    }
    if (FindProperty(properties, key)) throw SyntaxError(value.line, key + " is given twice");
    properties[key] = sign + in.Take().text;
  });
  return properties;
}

// `[SET] RULE name clause`, or a bare `DELETE ROWS …`.
std::optional<SetRule> AcceptRule(Cursor& in, const TableRef& table) {
  if (in.Sees("DELETE ROWS")) return SetRule{table, std::nullopt, RuleClause::Take(in)};
  if (RuleClause::ComesNext(in))
    throw SyntaxError(in.Peek().line,
                      "this rule needs a name, as in SET RULE contact CLEAR COLUMNS …");
  if (!in.Accept("SET RULE") && !in.Accept("RULE")) return std::nullopt;
  if (RuleClause::ComesNext(in)) throw in.Unexpected("the rule's name");
  return SetRule{table, TakeLabel(in), RuleClause::Take(in)};
}

std::optional<PassSwitch> AcceptSwitch(Cursor& in) {
  const auto value = in.Peek().kind == Kind::kWord ? ParsePassSwitch(in.Peek().text) : std::nullopt;
  if (!value) return std::nullopt;
  in.Take();
  in.Expect("PREDICTIVE OPTIMIZATION");
  return value;
}

void TakePartitioning(Cursor& in, TableDefinition& table) {
  ForEachItem(in, [&] {
    if (in.Peek(1).Is("(")) {
      // An Iceberg transform.
      std::string text = in.TakeName() + "(";
      for (const Token& token : in.TakeBracketed()) text += token.text;
      return table.partition_columns.push_back(text + ")");
    }
    if (in.Peek(1).IsAny({",", ")"})) return table.partition_columns.push_back(in.TakeName());
    table.partition_columns.push_back(table.schema.emplace_back(in.TakeColumn()).name);
  });
}

std::string TakeFormat(Cursor& in) {
  const std::string format = in.TakeName();
  if (const TableFormat* known = FindFormat(format)) return known->name;
  throw Refused("UNSUPPORTED_TABLE_FORMAT", "Only Delta and Iceberg tables are supported, not {}.",
                format);
}

CreateTable TakeCreateTable(Cursor& in) {
  CreateTable create{.if_not_exists = in.Accept("IF NOT EXISTS")};
  create.table = TakeTable(in);
  TableDefinition& table = create.definition;
  table.format = create.table.format;
  if (in.Accept("SHALLOW CLONE")) {
    create.clone_source = TakeTable(in);
    create.clone_as_of = AcceptAsOf(in);
  } else if (in.Sees("(")) {
    ForEachItem(in, [&] { table.schema.push_back(in.TakeColumn()); });
  }
  const bool is_clone = create.clone_source.has_value();
  while (!in.done()) {
    if (in.Accept("USING")) {
      table.format = TakeFormat(in);
    } else if (!create.location && create.table.path.empty() && in.Accept("LOCATION")) {
      create.location = in.TakeString();
    } else if (table.properties.empty() && in.Accept("TBLPROPERTIES")) {
      table.properties = TakeProperties(in);
    } else if (auto rule = AcceptRule(in, create.table)) {
      const std::string name = rule->name.value_or(kDefaultRule);
      const int line = rule->clause.time[0].line;
      if (!create.rules.emplace(name, std::move(rule->clause)).second)
        throw SyntaxError(line, Format("the rule {} is given twice", name));
    } else if (!is_clone && table.partition_columns.empty() && in.Accept("PARTITIONED BY")) {
      TakePartitioning(in, table);
    } else if (!is_clone && in.Accept("AS")) {
      if (!in.Peek().starts_query()) throw in.Unexpected("a query");
      create.query.assign_range(in.TakeRest());
    } else {
      throw in.Unexpected(
          "USING, PARTITIONED BY, LOCATION, TBLPROPERTIES, DELETE ROWS, RULE or AS, each at most "
          "once");
    }
  }
  return create;
}

AlterTable TakeDropColumns(Cursor& in, TableRef table) {
  const bool if_exists = in.Accept("IF EXISTS");
  const bool bracketed = in.Accept("(");
  DropColumns drop;
  do drop.paths.push_back(in.TakeDottedName());
  while (in.Accept(","));
  if (bracketed) in.Expect(")");
  return {std::move(table), std::move(drop), if_exists};
}

Statement TakeAlterTable(Cursor& in) {
  TableRef table = TakeTable(in);
  if (auto rule = AcceptRule(in, table)) return *std::move(rule);
  if (in.Accept("DROP ROW DELETION")) return DropRule{std::move(table), kDefaultRule, true};
  if (in.Accept("DROP RULE")) {
    const bool if_exists = in.Accept("IF EXISTS");
    return DropRule{std::move(table), TakeLabel(in), if_exists};
  }
  if (in.Accept("SET HOLD")) {
    SetHold hold{std::move(table), TakeLabel(in)};
    if (!in.Accept("WHERE")) return hold;
    if (in.done()) throw in.Unexpected("a condition");
    hold.where.assign_range(in.TakeRest());
    return hold;
  }
  if (in.Accept("DROP HOLD")) {
    const bool if_exists = in.Accept("IF EXISTS");
    return DropHold{std::move(table), TakeLabel(in), if_exists};
  }
  for (const auto& [words, kind] :
       {std::pair("DROP TAG", RefKind::kTag), std::pair("DROP BRANCH", RefKind::kBranch)}) {
    if (!in.Accept(words)) continue;
    const bool if_exists = in.Accept("IF EXISTS");
    return DropRef{std::move(table), kind,
                   in.Peek().kind == Kind::kString ? in.TakeString() : in.TakeName(), if_exists};
  }
  if (in.Accept("DROP COLUMN") || in.Accept("DROP COLUMNS"))
    return TakeDropColumns(in, std::move(table));
  if (in.Accept("RENAME COLUMN")) {
    ColumnPath path = in.TakeDottedName();
    in.Expect("TO");
    return AlterTable{std::move(table), RenameColumn{std::move(path), in.TakeName()}};
  }
  ChangeProperties change;
  bool if_exists = true;
  if (in.Accept("SET TBLPROPERTIES")) {
    change.set = TakeProperties(in);
  } else if (in.Accept("UNSET TBLPROPERTIES")) {
    if_exists = in.Accept("IF EXISTS");
    ForEachItem(in, [&] { change.unset.push_back(TakeKey(in)); });
  } else if (const auto value = AcceptSwitch(in)) {
    const std::string key(property::kPredictiveOptimization);
    if (value == PassSwitch::kInherit) change.unset = {key};
    if (value != PassSwitch::kInherit) change.set[key] = ToString(*value);
  } else {
    throw in.Unexpected(
        "DELETE ROWS, DROP ROW DELETION, SET or DROP RULE, SET or DROP HOLD, SET or UNSET "
        "TBLPROPERTIES, RENAME or DROP COLUMN, or "
        "ENABLE, DISABLE or INHERIT PREDICTIVE OPTIMIZATION");
  }
  return AlterTable{std::move(table), std::move(change), if_exists};
}

Error MaterializedView() {
  return Refused("MATERIALIZED_VIEW_NOT_SUPPORTED",
                 "A materialized view takes no policy, and lakesweep makes none. Set the policy on "
                 "the tables that it reads.");
}

}  // namespace

Error OnlyByDefinition() {
  return Refused(
      "STREAMING_TABLE_OPERATION_NOT_ALLOWED",
      "A streaming table's policy changes only through its definition. Run CREATE OR REFRESH "
      "STREAMING TABLE with the DELETE ROWS and RULE clauses that you want, or with none.");
}

Statement ParseCreate(Cursor& in) {
  if (const size_t parts = AcceptNamespaceKind(in)) {
    const bool if_not_exists = in.Accept("IF NOT EXISTS");
    return CreateNamespace{{in.TakeDottedName(), parts}, if_not_exists};
  }
  const bool or_refresh = in.Accept("OR REFRESH");
  if (in.Sees("MATERIALIZED VIEW") || in.Sees("OR REPLACE MATERIALIZED VIEW"))
    throw MaterializedView();
  if (or_refresh || in.Sees("STREAMING")) {
    in.Expect("STREAMING TABLE");
    CreateTable create = TakeCreateTable(in);
    if (create.query.empty()) throw in.Unexpected("AS SELECT … FROM STREAM(source)");
    return CreateStreamingTable{std::move(create), or_refresh};
  }
  in.Accept("EXTERNAL");
  if (!in.Accept("TABLE")) throw in.Unexpected("TABLE, SCHEMA, CATALOG, ALERT or PRINCIPAL");
  return TakeCreateTable(in);
}

Statement ParseAlter(Cursor& in) {
  if (in.Accept("TABLE")) return TakeAlterTable(in);
  if (in.Sees("MATERIALIZED VIEW")) throw MaterializedView();
  if (in.Sees("STREAMING TABLE")) throw OnlyByDefinition();
  const size_t parts = AcceptNamespaceKind(in);
  if (parts == 0) throw in.Unexpected("TABLE, SCHEMA or CATALOG");
  NamespaceRef name_space{in.TakeDottedName(), parts};
  const auto value = AcceptSwitch(in);
  if (!value) throw in.Unexpected("ENABLE, DISABLE or INHERIT PREDICTIVE OPTIMIZATION");
  return SwitchNamespace{std::move(name_space), *value};
}

std::string TakeLabel(Cursor& in) {
  const int line = in.Peek().line;
  auto name = ToLabel(in.Peek().kind == Kind::kString ? in.TakeString() : in.TakeName());
  if (!name) throw SyntaxError(line, kLabelAdvice);
  return *std::move(name);
}

size_t AcceptNamespaceKind(Cursor& in) {
  if (in.Accept("CATALOG")) return 1;
  return in.Accept("SCHEMA") || in.Accept("DATABASE") ? 2 : 0;
}

std::string TakeKey(Cursor& in) {
  return in.Peek().kind == Kind::kString ? in.TakeString() : Join(in.TakeDottedName(), ".");
}

}  // namespace lakesweep::sql
