#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/catalog.h"
#include "home/alerts.h"
#include "home/principals.h"
#include "lifecycle/rules/policy.h"
#include "lifecycle/rules/rule_clause.h"
#include "lifecycle/vacuum/vacuum_plan.h"
#include "query/table_refs.h"

namespace lakesweep::sql {

// A catalog's name has one part in full, and a schema's two. For grants, the metastore's has none
// and a table's three.
struct NamespaceRef {
  std::vector<std::string> name;
  size_t full_parts = 1;
};

struct Set {
  std::string key;
  // Nothing shows the current value.
  std::optional<std::string> value;
};
struct Use {
  NamespaceRef name_space;
};
struct CreateNamespace {
  NamespaceRef name_space;
  bool if_not_exists = false;
};
struct SwitchNamespace {
  NamespaceRef name_space;
  PassSwitch value = PassSwitch::kInherit;
};
struct ShowTables {
  std::vector<std::string> schema;
};

struct CreateTable {
  TableRef table;
  bool if_not_exists = false;
  TableDefinition definition;
  std::optional<std::string> location;
  RuleClauses rules;
  Tokens query;
  std::optional<TableRef> clone_source;
  std::optional<AsOfClause> clone_as_of;
};
struct CreateStreamingTable {
  CreateTable definition;
  bool or_refresh = false;
};
struct RefreshStreamingTable {
  TableRef table;
};
struct DropTable {
  TableRef table;
  bool if_exists = false;
};
struct AlterTable {
  TableRef table;
  Alteration alteration;
  // For UNSET TBLPROPERTIES and DROP COLUMN.
  bool if_exists = false;
};
struct SetRule {
  TableRef table;
  // Nothing for a bare `DELETE ROWS`, which sets the default rule.
  std::optional<std::string> name;
  RuleClause clause;
};
struct DropRule {
  TableRef table;
  std::string name;
  bool if_exists = false;
};
struct ShowRules {
  enum class Kind : uint8_t { kRules, kHolds };
  Kind kind = Kind::kRules;
  // Nothing for all tables that the home knows.
  std::optional<TableRef> on;
};

struct SetHold {
  TableRef table;
  std::string name;
  // Empty for the whole table.
  Tokens where;
};

struct DropHold {
  TableRef table;
  std::string name;
  bool if_exists = false;
};

struct ShowProperties {
  TableRef table;
  std::optional<std::string> key;
};
struct Describe {
  enum class Kind : uint8_t { kColumns, kExtended, kDetail, kHistory };
  TableRef table;
  Kind kind = Kind::kColumns;
  size_t limit = SIZE_MAX;
};
struct Select {
  Tokens query;
};

struct Insert {
  TableRef table;
  std::vector<std::string> columns;
  Tokens query;
};
struct Delete {
  TableRef table;
  std::string alias;
  Tokens where;
};
struct Restore {
  TableRef table;
  AsOfClause point;
};
struct Reorg {
  TableRef table;
  Tokens where;
};
struct Optimize {
  TableRef table;
  Tokens where;
  bool dry_run = false;
};
struct DropRef {
  TableRef table;
  RefKind kind = RefKind::kTag;
  std::string name;
  bool if_exists = false;
};
struct Vacuum {
  TableRef table;
  VacuumMode mode = VacuumMode::kFull;
  // A query for the inventory's rows.
  Tokens inventory;
  std::optional<Duration> retain;
  bool dry_run = false;
};

struct CreatePrincipal {
  std::string name;
  bool or_replace = false;
};

struct DropPrincipal {
  std::string name;
  bool if_exists = false;
};

struct ShowPrincipals {};

struct ChangeGrants {
  bool revokes = false;
  std::vector<std::string> privileges;
  NamespaceRef securable;
  std::string principal;
};

struct ShowGrants {
  std::optional<std::string> principal;
  std::optional<NamespaceRef> securable;
};

struct CreateAlert {
  Alert alert;
  bool or_replace = false;
};

struct DropAlert {
  std::string name;
  bool if_exists = false;
};

struct ShowAlerts {};

using Statement =
    std::variant<Set, Use, CreateNamespace, SwitchNamespace, ShowTables, CreateTable, DropTable,
                 AlterTable, SetRule, DropRule, ShowRules, ShowProperties, Describe, Select, Insert,
                 Delete, Restore, Reorg, Optimize, DropRef, Vacuum, CreateStreamingTable,
                 RefreshStreamingTable, SetHold, DropHold, CreatePrincipal, DropPrincipal,
                 ShowPrincipals, ChangeGrants, ShowGrants, CreateAlert, DropAlert, ShowAlerts>;

// One statement, without its semicolon.
Statement Parse(TokenSpan tokens);

}  // namespace lakesweep::sql
