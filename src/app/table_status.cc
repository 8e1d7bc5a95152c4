#include "app/table_status.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "lifecycle/rules/deadline.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

// After this long, a check or a pass is missing for certain.
Duration PatienceWith(const TableStatus& table) {
  return std::max<Duration>(2 * table.interval, std::chrono::hours(1));
}

// As a statement must spell it.
std::string Spell(const FullName& name) {
  std::vector<std::string> parts;
  for (const std::string& part : name) {
    const bool is_plain = std::ranges::all_of(
        part, [](char c) { return IsDigit(c) || c == '_' || (c >= 'a' && c <= 'z'); });
    parts.push_back(is_plain && !IsDigit(part[0]) ? part : Quote(part, '`'));
  }
  return Join(parts, ".");
}

// What `discover` takes to find it.
std::string SourceOf(const Location& table) {
  const std::string source = Catalog::IsInCatalog(table)
                                 ? Join(Catalog::NamesOf(table.Parent(), {})[0], ".")
                                 : table.ToString();
  // For a shell.
  std::string quoted = "'";
  for (const char c : source) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

class Triage {
 public:
  Triage(TableStatus& table, const FullName& name, Instant now)
      : table_(table),
        state_(table.state),
        facts_(state_.facts.value_or(TableFacts())),
        spelling_(name.empty() ? Quote(table.name, '\'') : Spell(name)),
        now_(now) {}

  // `disabled_schema` is empty unless the table inherits its switch from there.
  void Run(const FullName& disabled_schema) {
    NoteVerdict();
    NoteFailure();
    if (!facts_.vanished.empty())
      Add(kRulesVanished, facts_.vanished + ".", "Set each again, or drop it.");
    if (!facts_.deadline_risks.empty()) {
      Add(kDeadlineAtRisk,
          Format("Its deadline cannot be kept: {}.", Join(facts_.deadline_risks, "; ")),
          "Remove that cause, or set a later deadline.");
    }
    NoteSchedule(disabled_schema);
    for (const auto& [hold, condition] : facts_.holds) {
      if (!condition.empty() || !table_.policy) continue;
      Add(kWhollyHeld, Format("The hold {} covers the whole table, so no row expires.", hold),
          Format("Once it has ended, run ALTER TABLE {} DROP HOLD {}.", spelling_, Spell({hold})));
    }
    std::ranges::stable_sort(table_.concerns, {}, &Concern::kind);
  }

 private:
  using enum Concern::Kind;

  void Add(Concern::Kind kind, std::string cause, std::string next_step) {
    table_.concerns.push_back({kind, std::move(cause), std::move(next_step)});
  }

  void NoteVerdict() {
    for (const Json& finding : state_.receipt.value("findings", Json::array())) {
      const auto text = [&](const char* key) { return finding.at(key).get<std::string>(); };
      if (text("verdict") == "overdue" && !table_.Has(kOverdue)) {
        Add(kOverdue,
            Format("Past the deadline: {} in {}, {}.",
                   Count(finding.at("overdue_rows").get<int64_t>(), "row"), text("place"),
                   text("reason")),
            text("remedy"));
      }
      // Those two say the same.
      if (text("verdict") == "unknown" && !table_.Has(kUnknown) && facts_.error.empty() &&
          facts_.vanished.empty())
        Add(kUnknown, text("reason"), text("remedy"));
    }
    if (table_.verdict == "overdue" && !table_.Has(kOverdue)) {
      Add(kOverdue,
          Format("Rows that the last check found had to be gone by {} UTC.",
                 ToMinute(state_.deadline.value_or(now_))),
          "Run a pass, and check again.");
    }
  }

  void NoteFailure() {
    if (!state_.barred.empty())
      return Add(kFailing, "Its passes are paused: " + state_.barred,
                 "Correct the retention file, or the table.");
    const std::string& error = facts_.error.empty() ? state_.last_error : facts_.error;
    const bool was_of_dropped_rules =
        facts_.error.empty() && !state_.is_scheduled && state_.last_run < state_.policy_since;
    if (error.empty() || was_of_dropped_rules) return;
    const bool is_retried = table_.next_pass && state_.next_run > now_;
    Add(kFailing, error,
        Format("Remove that cause, and run a pass{}.{}",
               is_retried
                   ? Format(" or wait for the one at {} UTC", ToMinute(table_.next_pass.value()))
                   : "",
               error.contains("DELTA_MISSING_DELTA_TABLE") || error.contains("VIEW_NOT_FOUND")
                   ? Format(" If it is gone for good, run DROP TABLE {}.", spelling_)
                   : ""));
  }

  void NoteSchedule(const FullName& disabled_schema) {
    if (table_.is_disabled && (state_.is_scheduled || table_.policy)) {
      const bool is_own = disabled_schema.empty();
      Add(kDisabled,
          Format("Predictive optimization is disabled on {}, so no pass will come.",
                 is_own ? "the table" : "its schema or catalog"),
          Format("Run ALTER {} ENABLE PREDICTIVE OPTIMIZATION.",
                 is_own ? "TABLE " + spelling_ : "SCHEMA " + Spell(disabled_schema)));
    }
    if (!state_.is_scheduled && table_.policy) {
      Add(kNotEnrolled, "Its policy was set elsewhere, and this home runs no pass on it.",
          Format("Unless another home runs its passes, enrol it with: lakesweep discover {}",
                 SourceOf(state_.table)));
    } else if (!state_.is_scheduled && table_.verdict == "pending" && HasStoredRows()) {
      Add(kNoPass, "Deleted rows are still stored, and without a policy no pass will come.",
          "Run a pass after the file retention, or set a policy.");
    }
    const auto last = std::max(state_.last_run, state_.policy_since);
    if (table_.next_pass && last && *last + PatienceWith(table_) < now_ && !table_.Has(kFailing)) {
      Add(kLate, Format("It has had no pass since {} UTC.", ToMinute(*last)),
          Format(
              "See that `serve` or the cron job runs. If passes are meant to be this rare, set {}.",
              property::kPassInterval));
    }
  }

  bool HasStoredRows() const {
    return std::ranges::any_of(state_.receipt.at("findings"), [](const Json& finding) {
      return !IsOnlyMetadata(finding.at("place").get<std::string>());
    });
  }

  TableStatus& table_;
  const TableState& state_;
  TableFacts facts_;
  std::string spelling_;
  Instant now_;
};

}  // namespace

std::string ToMinute(Instant time) {
  return Format("{} {}", FormatDate(time), FormatTime(time).substr(sizeof("YYYY-MM-DD"), 5));
}

std::string_view Concern::label() const {
  static constexpr std::array kLabels = {"overdue",
                                         "failing",
                                         "rules vanished",
                                         "not fully checked",
                                         "deadline at risk",
                                         "disabled",
                                         "not enrolled",
                                         "wholly held",
                                         "late",
                                         "no pass"};
  return kLabels.at(std::to_underlying(kind));
}

bool TableStatus::Has(Concern::Kind kind) const {
  return std::ranges::contains(concerns, kind, &Concern::kind);
}

Json TableStatus::DescribeConcerns() const {
  if (concerns.empty()) return Json::object();
  std::vector<std::string> causes;
  std::vector<std::string> steps;
  for (const Concern& concern : concerns) {
    causes.push_back(Format("{}: {}", concern.label(), concern.cause));
    steps.push_back(concern.next_step);
  }
  return {{"attention", Join(causes, " ")}, {"next_step", Join(steps, " ")}};
}

StatusReader::StatusReader(Catalog& catalog, const Rights* viewer, Instant now)
    : home_(catalog.home()), viewer_(viewer), now_(now) {
  for (const NamedTable& table : home_.ListNames()) names_[table.location].push_back(table);
}

std::vector<TableStatus> StatusReader::ReadAll() const {
  std::vector<TableStatus> tables;
  for (TableState& state : Schedule(home_).ReadTracked()) {
    if (auto table = Judge(std::move(state))) tables.push_back(*std::move(table));
  }
  std::ranges::sort(tables, {}, &TableStatus::name);
  return tables;
}

std::optional<TableStatus> StatusReader::Read(const Location& table) const {
  return Judge(Schedule(home_).Read(table));
}

std::optional<TableStatus> StatusReader::Find(const std::string& name) const {
  for (const Location& table : home_.ListTracked()) {
    for (const FullName& one : NamesOf(table)) {
      if ((one.empty() ? table.ToString() : Join(one, ".")) == name) return Read(table);
    }
  }
  return std::nullopt;
}

std::vector<FullName> StatusReader::NamesOf(const Location& table) const {
  std::vector<FullName> names;
  if (const auto named = names_.find(table); named != names_.end())
    names.append_range(named->second | std::views::transform(&NamedTable::name));
  names = Catalog::NamesOf(table, std::move(names));
  std::erase_if(names,
                [&](const FullName& name) { return viewer_ != nullptr && !viewer_->Sees(name); });
  return names;
}

const NamedTable* StatusReader::FindDisabling(const TableState& state) const {
  // A catalog's table may also have a name in the home, by its folder.
  const bool has_root = state.facts && !state.facts->root.empty();
  for (const Location& place :
       {state.table, has_root ? Location::Parse(state.facts->root) : state.table}) {
    const auto named = names_.find(place);
    if (named == names_.end()) continue;
    const auto found = std::ranges::find(named->second, true, &NamedTable::is_disabled);
    if (found != named->second.end()) return &*found;
  }
  return nullptr;
}

std::optional<TableStatus> StatusReader::Judge(TableState stored) const {
  TableStatus table{.names = NamesOf(stored.table), .state = std::move(stored)};
  if (table.names.empty()) return std::nullopt;
  const TableState& state = table.state;
  const TableFacts facts = state.facts.value_or(TableFacts());
  const FullName& name = table.names.front();
  table.name = name.empty() ? state.table.ToString() : Join(name, ".");
  if (facts.id.empty()) table.policy = Member<std::string>(state.receipt, "policy");
  if (!facts.policy.empty()) table.policy = facts.policy;

  const PassSwitch own = ParsePassSwitch(facts.own_switch).value_or(PassSwitch::kInherit);
  const NamedTable* disabling = own == PassSwitch::kInherit ? FindDisabling(state) : nullptr;
  table.is_disabled = own == PassSwitch::kDisable || disabling != nullptr;
  table.interval =
      facts.interval_micros > 0 ? Duration(facts.interval_micros) : kDefaultPassInterval;
  if (state.is_scheduled && !table.is_disabled && state.barred.empty())
    table.next_pass = state.next_run.value_or(now_);

  table.verdict = Member<std::string>(state.receipt, "verdict");
  if (state.deadline && *state.deadline < now_) table.verdict = "overdue";
  table.checked = Member<int64_t>(state.receipt, "checked_at").transform(FromMicros);
  table.is_out_of_date = table.checked && (state.changes != state.checked_changes ||
                                           *table.checked + PatienceWith(table) < now_);
  Triage(table, name, now_)
      .Run(disabling == nullptr ? FullName() : FullName{disabling->name[0], disabling->name[1]});
  return table;
}

}  // namespace lakesweep
