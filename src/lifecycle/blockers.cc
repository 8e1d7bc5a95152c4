#include "lifecycle/blockers.h"

#include "base/text.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/vacuum/clones.h"
#include "lifecycle/vacuum/object_versions.h"
#include "table/maintenance.h"
#include "table/own_properties.h"

namespace lakesweep {

std::vector<std::string> FindBlockers(const Table& table, const Context& context) {
  const TableInfo& info = table.info();
  std::vector<std::string> blockers;
  Holds holds = ReadHolds(info.properties);
  try {
    if (const RulesAndHolds vanished = ReadVanished(table, context.store); !vanished.empty())
      blockers.push_back(ExplainVanished(vanished));
    holds = HoldsInForce(table, context);
    const std::vector<Rule> rules = ReadRules(table, info.properties);
    table.Require(Access::kVacuum);
    table.Require(Access::kDelete);
    for (const Maintenance work :
         {Maintenance::kReorganization, Maintenance::kDataCleanup, Maintenance::kMetadataCleanup}) {
      if (!table.Allows(work)) blockers.push_back(DescribeDenial(table, work));
    }
    const auto ledger = table.ReadLedger(context.clock.Now() - table.file_retention(),
                                         LedgerScope::kSinceLastVacuum);
    if (ledger && ledger->refusal) throw Error(*ledger->refusal);
    if (ledger) blockers.append_range(ledger->remarks);
    if (std::ranges::any_of(rules, [](const Rule& rule) { return rule.clause.is_deadline; })) {
      for (const Rule& rule : rules) {
        const std::string whose = rule.name == kDefaultRule ? "" : " of the rule " + rule.name;
        for (const std::string& risk : FindDeadlineRisks(table, context, rule))
          blockers.push_back(Format("the deadline{} is at risk: {}", whose, risk));
      }
    } else if (auto kept = DescribeVersioning(context.store.ReadVersioning(info.root),
                                              DeletesVersions(table, context))) {
      blockers.push_back(*std::move(kept));
    }
    if (const int64_t clones = std::ssize(ListRegistrations(context.store, info.root)); clones > 0)
      blockers.push_back(Count(clones, "shallow clone") + " may keep removed files");
  } catch (const Error& error) {
    blockers.push_back(error.ToString());
  }
  if (!holds.empty()) blockers.push_back(DescribeHolds(holds));
  return blockers;
}

}  // namespace lakesweep
