// The statements about principals and their grants.

#include <algorithm>
#include <array>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "sql/statement_context.h"

namespace lakesweep::sql {
namespace {

Error NoSuchPrincipal(const std::string& name) {
  return NotFound("PRINCIPAL_DOES_NOT_EXIST", "There is no principal {}. See SHOW PRINCIPALS.",
                  name);
}

FullName SecurableOf(const NamespaceRef& securable, StatementContext& scope) {
  return scope.catalog.Qualify(securable.name, securable.full_parts);
}

// A slip in the name would grant rights on whatever takes it later.
void RequireExisting(const NamespaceRef& securable, const FullName& name, StatementContext& scope) {
  if (securable.full_parts == 3) {
    scope.catalog.Locate({securable.name});
  } else if (!name.empty() && !scope.catalog.FindExternal({name[0], "_", "_"})) {
    scope.catalog.RequireNamespace(name);
  }
}

}  // namespace

Result Execute(const CreatePrincipal& statement, StatementContext& scope) {
  Principals principals(scope.catalog.home());
  if (!statement.or_replace && std::ranges::contains(principals.List(), statement.name))
    throw Failed("PRINCIPAL_ALREADY_EXISTS",
                 "{} exists already. CREATE OR REPLACE gives it a new token.", statement.name);
  RowBuilder rows({arrow::field("principal", arrow::utf8()), arrow::field("token", arrow::utf8())});
  rows.Append({{"principal", statement.name}, {"token", principals.Issue(statement.name)}});
  scope.context.reporter.Note("Keep the token: it cannot be shown again.");
  return rows.Finish();
}

Result Execute(const DropPrincipal& statement, StatementContext& scope) {
  Principals principals(scope.catalog.home());
  if (!statement.if_exists && !std::ranges::contains(principals.List(), statement.name))
    throw NoSuchPrincipal(statement.name);
  principals.Drop(statement.name);
  return nullptr;
}

Result Execute(const ShowPrincipals& /*statement*/, StatementContext& scope) {
  RowBuilder rows({arrow::field("principal", arrow::utf8())});
  for (const std::string& name : Principals(scope.catalog.home()).List())
    rows.Append({{"principal", name}});
  return rows.Finish();
}

Result Execute(const ChangeGrants& statement, StatementContext& scope) {
  Principals principals(scope.catalog.home());
  if (!std::ranges::contains(principals.List(), statement.principal))
    throw NoSuchPrincipal(statement.principal);
  const FullName name = SecurableOf(statement.securable, scope);
  if (!statement.revokes) RequireExisting(statement.securable, name, scope);
  for (const std::string& privilege : statement.privileges) {
    const GrantEntry grant{statement.principal, Join(name, "."), privilege};
    statement.revokes ? principals.Revoke(grant) : principals.Grant(grant);
  }
  for (const GrantEntry& grant : principals.ListGrants()) {
    if (statement.revokes && grant.principal == statement.principal && grant.Covers(name) &&
        std::ranges::contains(statement.privileges, grant.privilege))
      scope.context.reporter.Warn(
          Format("{} still inherits {}. See SHOW GRANTS.", grant.principal, grant.privilege));
  }
  return nullptr;
}

Result Execute(const ShowGrants& statement, StatementContext& scope) {
  static constexpr std::array kKinds = {"METASTORE", "CATALOG", "SCHEMA", "TABLE"};
  const auto name = statement.securable.transform(
      [&](const NamespaceRef& securable) { return SecurableOf(securable, scope); });
  const auto& text = arrow::utf8();
  RowBuilder rows({arrow::field("principal", text), arrow::field("actionType", text),
                   arrow::field("objectType", text), arrow::field("objectKey", text)});
  for (const GrantEntry& grant : Principals(scope.catalog.home()).ListGrants()) {
    const auto parts = Split(grant.securable, '.');
    const Rights* caller = scope.caller;
    const bool is_shown = caller == nullptr || caller->principal == grant.principal ||
                          caller->Has(Privilege::kManage, {parts.begin(), parts.end()});
    if (!is_shown || (name && !grant.Covers(*name)) ||
        statement.principal.value_or(grant.principal) != grant.principal)
      continue;
    rows.Append({{"principal", grant.principal},
                 {"actionType", grant.privilege},
                 {"objectType", kKinds.at(std::min(parts.size(), 3UZ))},
                 {"objectKey", grant.securable}});
  }
  return rows.Finish();
}

}  // namespace lakesweep::sql
