#include "sql/parse_service.h"

#include <algorithm>

#include "base/text.h"
#include "sql/parse_definition.h"

namespace lakesweep::sql {
namespace {

constexpr const char* kFailedSteps =
    "SELECT catalog_name, schema_name, table_name, operation_type, operation_status, start_time, "
    "operation_metrics['error_class'] AS error_class, operation_metrics['error'] AS error "
    "FROM system.lakesweep.new_operations WHERE operation_status <> 'SUCCESSFUL'";
constexpr const char* kOverdueTables =
    "SELECT table_name, verdict, deadline, checked_at FROM system.lakesweep.tables WHERE verdict "
    "IN ('overdue', 'unknown') OR deadline < now()";

NamespaceRef TakeSecurable(Cursor& in) {
  if (in.Peek(1).IsAny({"to", "from"}) || in.Peek(1).text.empty()) {
    if (in.Accept("METASTORE")) return {{}, 0};
  } else if (!in.Peek(1).Is(".")) {
    if (const size_t parts = AcceptNamespaceKind(in)) return {in.TakeDottedName(), parts};
    in.Accept("TABLE");
  }
  const int line = in.Peek().line;
  TableRef table = TakeTable(in);
  if (table.name.empty()) throw SyntaxError(line, "a grant needs a table's name, not its path");
  return {std::move(table.name), 3};
}

ChangeGrants TakeGrants(Cursor& in, bool revokes) {
  ChangeGrants change{revokes};
  do {
    if (in.Accept("ALL PRIVILEGES")) {
      change.privileges.insert(change.privileges.end(), kPrivilegeNames.begin(),
                               kPrivilegeNames.end());
    } else if (std::ranges::contains(kPrivilegeNames, Upper(in.Peek().text))) {
      change.privileges.push_back(Upper(in.Take().text));
    } else {
      throw in.Unexpected("SELECT, MODIFY, MANAGE or ALL PRIVILEGES");
    }
  } while (in.Accept(","));
  in.Expect("ON");
  change.securable = TakeSecurable(in);
  in.Expect(revokes ? "FROM" : "TO");
  change.principal = TakeLabel(in);
  return change;
}

ShowGrants TakeShowGrants(Cursor& in) {
  ShowGrants show;
  if (!in.done() && !in.Sees("ON")) show.principal = TakeLabel(in);
  if (in.Accept("ON")) show.securable = TakeSecurable(in);
  return show;
}

Duration TakeEvery(Cursor& in) {
  const int line = in.Peek().line;
  const int64_t count = in.TakeWholeNumber();
  const auto every = ParseInterval(Format("{} {}", count, in.TakeName()));
  if (!every || *every < std::chrono::seconds(1))
    throw SyntaxError(line, "EVERY needs an interval of a second or more, such as 5 MINUTES");
  return *every;
}

CreateAlert TakeAlert(Cursor& in, bool or_replace) {
  Alert alert{TakeLabel(in)};
  const auto every = in.Accept("EVERY") ? std::optional(TakeEvery(in)) : std::nullopt;
  alert.every = every.value_or(std::chrono::hours(1));
  in.Expect("WEBHOOK");
  alert.webhook = in.TakeString();
  if (in.Accept("ON FAILED STEPS")) {
    alert.query = kFailedSteps;
    alert.every = every.value_or(std::chrono::minutes(1));
  } else if (in.Accept("ON OVERDUE TABLES")) {
    alert.query = kOverdueTables;
  } else if (in.Accept("AS") && in.Peek().IsAny({"select", "with", "("})) {
    alert.query = ToSql(in.TakeRest());
  } else {
    throw in.Unexpected("ON FAILED STEPS, ON OVERDUE TABLES, or AS and a query");
  }
  return {std::move(alert), or_replace};
}

template <typename Drop>
Drop TakeDrop(Cursor& in) {
  const bool if_exists = in.Accept("IF EXISTS");
  return {TakeLabel(in), if_exists};
}

}  // namespace

std::optional<Statement> ParseServiceStatement(Cursor& in) {
  if (in.Accept("CREATE PRINCIPAL")) return CreatePrincipal{TakeLabel(in)};
  if (in.Accept("CREATE OR REPLACE PRINCIPAL")) return CreatePrincipal{TakeLabel(in), true};
  if (in.Accept("DROP PRINCIPAL")) return TakeDrop<DropPrincipal>(in);
  if (in.Accept("SHOW PRINCIPALS")) return ShowPrincipals();
  if (in.Accept("GRANT")) return TakeGrants(in, /*revokes=*/false);
  if (in.Accept("REVOKE")) return TakeGrants(in, /*revokes=*/true);
  if (in.Accept("SHOW GRANTS")) return TakeShowGrants(in);
  if (in.Accept("CREATE ALERT")) return TakeAlert(in, /*or_replace=*/false);
  if (in.Accept("CREATE OR REPLACE ALERT")) return TakeAlert(in, /*or_replace=*/true);
  if (in.Accept("DROP ALERT")) return TakeDrop<DropAlert>(in);
  if (in.Accept("SHOW ALERTS")) return ShowAlerts();
  return std::nullopt;
}

}  // namespace lakesweep::sql
