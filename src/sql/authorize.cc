#include "sql/authorize.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "table/conventions.h"
#include "table/own_properties.h"

namespace lakesweep::sql {
namespace {

// Others can name paths, or lift a guard.
constexpr auto kSettableOverHttp = std::to_array<std::string_view>(
    {property::kExpireInDays, property::kTimestampColumn, property::kDeadlineDays,
     property::kBufferDays, property::kTimeZone, property::kMaxDeleteFraction,
     property::kAutoOptimize, property::kPassInterval, property::kPredictiveOptimization,
     kDeltaFileRetention, kIcebergFileRetention, "delta.logRetentionDuration"});

class Gate {
 public:
  Gate(const Rights& caller, Catalog& catalog) : caller_(caller), catalog_(catalog) {}

  void Require(Privilege privilege, const NamespaceRef& securable) const {
    FullName name = securable.name;
    try {
      name = catalog_.Qualify(securable.name, securable.full_parts);
      if (caller_.Has(privilege, name)) return;
    } catch (const Error& error) {
      // Which schemas exist is not for everyone to know.
      if (error.kind() != ErrorKind::kNotFound) throw;
    }
    throw Refused("PERMISSION_DENIED", "{} lacks {} on {}.", caller_.principal,
                  kPrivilegeNames.at(std::to_underlying(privilege)),
                  securable.name.empty() ? "the metastore" : Join(securable.name, "."));
  }

  void Require(Privilege privilege, const TableRef& table) const {
    if (table.name.empty())
      throw Refused("PERMISSION_DENIED", "Over HTTP a table is given by its name, not its path.");
    Require(privilege, NamespaceRef{table.name, 3});
  }

  template <typename Other>
  void operator()(const Other& /*statement*/) const {
    throw Refused("PERMISSION_DENIED", "This statement runs only on the command line.");
  }

  // These show only what the caller may see.
  void operator()(const Select& /*statement*/) const {}
  void operator()(const Use& /*statement*/) const {}
  void operator()(const ShowTables& /*statement*/) const {}
  void operator()(const ShowGrants& /*statement*/) const {}

  void operator()(const ShowProperties& statement) const {
    Require(Privilege::kSelect, statement.table);
  }
  void operator()(const Describe& statement) const { Require(Privilege::kSelect, statement.table); }

  void operator()(const ShowRules& statement) const {
    if (statement.on) Require(Privilege::kSelect, *statement.on);
  }

  void operator()(const SetRule& statement) const {
    Require(Privilege::kModify, statement.table);
    // The estimate for a condition or an expression tells what the table holds.
    if (!statement.clause.is_auto_ttl()) Require(Privilege::kSelect, statement.table);
  }
  void operator()(const DropRule& statement) const { Require(Privilege::kModify, statement.table); }
  void operator()(const Insert& statement) const { Require(Privilege::kModify, statement.table); }
  void operator()(const Reorg& statement) const { Require(Privilege::kModify, statement.table); }
  void operator()(const Optimize& statement) const { Require(Privilege::kModify, statement.table); }
  void operator()(const DropRef& statement) const { Require(Privilege::kManage, statement.table); }
  void operator()(const Vacuum& statement) const {
    Require(Privilege::kModify, statement.table);
    // It could make another writer's new file look old.
    if (!statement.inventory.empty())
      throw Refused("PERMISSION_DENIED", "An inventory is taken only on the command line.");
  }
  void operator()(const SwitchNamespace& statement) const {
    Require(Privilege::kModify, statement.name_space);
  }

  void operator()(const Delete& statement) const {
    Require(Privilege::kModify, statement.table);
    // Its count tells what the table holds.
    Require(Privilege::kSelect, statement.table);
  }

  void operator()(const AlterTable& statement) const {
    Require(Privilege::kModify, statement.table);
    const auto* change = std::get_if<ChangeProperties>(&statement.alteration);
    if (change == nullptr) return;
    std::vector<std::string> keys = change->unset;
    keys.append_range(change->set | std::views::keys);
    for (const std::string& key : keys) {
      if (std::ranges::any_of(kSettableOverHttp,
                              [&](std::string_view known) { return EqualsIgnoreCase(known, key); }))
        continue;
      throw Refused("PERMISSION_DENIED", "The property {} is changed only on the command line.",
                    key);
    }
  }

  // It also brings back the properties of that version.
  void operator()(const Restore& statement) const { Require(Privilege::kManage, statement.table); }
  void operator()(const SetHold& statement) const { Require(Privilege::kManage, statement.table); }
  void operator()(const DropHold& statement) const { Require(Privilege::kManage, statement.table); }
  void operator()(const ChangeGrants& statement) const {
    Require(Privilege::kManage, statement.securable);
  }

 private:
  const Rights& caller_;
  Catalog& catalog_;
};

}  // namespace

void Authorize(const Statement& statement, const Rights& caller, Catalog& catalog) {
  std::visit(Gate(caller, catalog), statement);
}

void RequirePrivilege(Privilege privilege, const TableRef& table, const Rights& caller,
                      Catalog& catalog) {
  Gate(caller, catalog).Require(privilege, table);
}

}  // namespace lakesweep::sql
