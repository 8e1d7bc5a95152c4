// How the home learns what its tables are like, and that they have changed.

#include "app/workspace.h"
#include "base/digest.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule_copy.h"

namespace lakesweep {
namespace {

std::string RevisionOf(const TableInfo& info) {
  return Format("{} {}", info.version, info.revision);
}

TableFacts DescribeDefinition(const Table& table, const Context& context) {
  const TableInfo& info = table.info();
  TableFacts facts{info.id, info.format, info.root.ToString(), RevisionOf(info),
                   HashDefinition(info)};
  facts.usual_interval_micros = context.settings.pass_interval.value_or(Duration(0)).count();
  try {
    facts.policy = DescribeRules(info.properties).value_or("");
    for (const auto& [name, text] : RulesAndHolds::Of(info.properties).rules)
      facts.rules[name] = DescribeRuleText(text);
    facts.own_switch = ToString(OwnPassSwitch(info.properties));
    facts.retention_micros = table.file_retention().count();
    facts.interval_micros =
        PassInterval(info.properties)
            .value_or(context.settings.pass_interval.value_or(kDefaultPassInterval))
            .count();
    for (const auto& [name, where] : HoldsInForce(table, context))
      facts.holds[name] = where == kWholeTable ? "" : Redact(Tokenize(where));
    if (const RulesAndHolds vanished = ReadVanished(table, context.store); !vanished.empty())
      facts.vanished = ExplainVanished(vanished);
    for (const Rule& rule : ReadRules(table, info.properties))
      facts.deadline_risks.append_range(FindDeadlineRisks(table, context, rule));
  } catch (const Error& error) {
    facts.error = WithoutPartitionValues(error.ToString());
  }
  return facts;
}

template <typename Statement>
bool OnlyReads(const Statement& statement) {
  if constexpr (requires { statement.dry_run; }) return statement.dry_run;
  return std::is_same_v<Statement, sql::Describe> || std::is_same_v<Statement, sql::ShowRules> ||
         std::is_same_v<Statement, sql::ShowProperties>;
}

}  // namespace

std::string HashDefinition(const TableInfo& info) {
  Json definition = {info.id, info.root.ToString(), info.properties};
  for (const Field& column : info.layout->schema)
    definition.push_back({column.name, TypeName(column)});
  return Sha256(DumpJson(definition));
}

std::optional<int64_t> Session::Observe(const Location& address, const Observation& seen) try {
  Home& home = catalog_.home();
  const TableState before = Schedule(home).Read(address);
  if (!before.is_tracked() || (*stop_ && seen.table == nullptr)) return std::nullopt;
  TableFacts facts = before.facts.value_or(TableFacts());
  if (seen.table == nullptr) {
    facts.error = WithoutPartitionValues(seen.error);
  } else if (seen.is_thorough || facts.definition != HashDefinition(seen.table->info()) ||
             !facts.error.empty() || !facts.vanished.empty() || !facts.deadline_risks.empty()) {
    Workspace work(*this);
    // `status` is not given the settings of `serve`, and must not come to another judgement.
    if (auto& interval = work.context.settings.pass_interval;
        !interval && facts.usual_interval_micros > 0)
      interval = Duration(facts.usual_interval_micros);
    facts = DescribeDefinition(*seen.table, work.context);
  } else {
    facts.revision = RevisionOf(seen.table->info());
  }
  if (facts == before.facts && seen.how.looked_after == before.changes && !seen.how.changed_storage)
    return before.changes;

  int64_t changes = 0;
  home.database().ForWriting().Transact(
      [&] { changes = Schedule(home).Record(address, facts, seen.how, clock_.Now()); });
  // The enrolment was its predecessor's.
  if (before.is_scheduled && !before.table_id.empty() && facts.id != before.table_id &&
      seen.table != nullptr && seen.how.looked_after.value_or(before.changes) == before.changes)
    catalog_.UpdateEnrolment(*seen.table);
  return changes;
} catch (const std::exception&) {
  return std::nullopt;
}

void Session::OpenAndObserve(const Location& address, Sighting how) try {
  const auto table = catalog_.Open(address);
  Observe(address, {.table = table.get(), .how = how});
} catch (const std::exception& exception) {
  Observe(address, {.error = AsError(exception).ToString(), .how = how});
}

void Session::Look(const Location& table) {
  OpenAndObserve(table, {.looked_after = Schedule(catalog_.home()).Read(table).changes});
}

void Session::ObserveAfter(const sql::Statement& statement, const Workspace& work) try {
  if (std::visit([](const auto& which) { return OnlyReads(which); }, statement)) return;
  const Sighting how{.changed_storage = std::holds_alternative<sql::Vacuum>(statement) &&
                                        work.scope.progress.has_changes()};
  const TableRef* made = nullptr;
  if (const auto* create = std::get_if<sql::CreateTable>(&statement)) made = &create->table;
  if (const auto* stream = std::get_if<sql::CreateStreamingTable>(&statement))
    made = &stream->definition.table;
  if (const auto* refresh = std::get_if<sql::RefreshStreamingTable>(&statement))
    made = &refresh->table;
  if (made == nullptr) {
    if (const Table* table = work.scope.opened.get())
      Observe(table->info().address, {.table = table, .how = how});
  } else if (const Location address = catalog_.Locate(*made);
             Schedule(catalog_.home()).Read(address).is_tracked()) {
    OpenAndObserve(address, how);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the statement has said why.
}

}  // namespace lakesweep
