// Session's passes, and their record in the home.

#include <ranges>

#include "app/urgency.h"
#include "app/workspace.h"
#include "home/schedule.h"
#include "ingest/source_paths.h"
#include "lifecycle/rules/deadline.h"

namespace lakesweep {
namespace {

// The first step is also charged with opening the table.
void ChargeOpening(const StepReport& whole, std::vector<StepReport>& steps) {
  StepReport& first = steps.front();
  first.started = whole.started;
  first.traffic = whole.traffic;
  first.cpu_time = whole.cpu_time;
  for (const StepReport& step : steps | std::views::drop(1)) {
    first.traffic = first.traffic - step.traffic;
    first.cpu_time -= step.cpu_time;
  }
}

void ExplainFailures(TablePass& pass, PassMode mode) {
  StepReport total;
  for (const StepReport& step : pass.steps) {
    if (mode == PassMode::kDryRun) break;
    total.rows += step.step == kDeleteStep || step.step == kEraseStep ? step.rows : 0;
    total.files_removed += step.files_removed;
    total.files_added += step.files_added;
  }
  for (StepReport& step : pass.steps) {
    if (!step.error) continue;
    total.step = step.step;
    step.error = IsCheck(step) ? Error(step.error->kind(), step.error->error_class(),
                                       Format("{}: {}", pass.table, step.error->what()))
                               : InContext(*step.error, pass.table, total);
  }
}

bool HasErased(const StepReport& step) {
  return (step.step == kVacuumStep || step.step == kLogCleanupStep) && step.files_removed > 0;
}

bool WasInterrupted(const StepReport& step) {
  return step.error && step.error->cause() == ErrorCause::kInterrupted;
}

RunOutcome OutcomeOf(const TablePass& pass, const Settings& settings) {
  RunOutcome outcome{pass.steps.front().started,
                     pass.interval.value_or(settings.pass_interval.value_or(kDefaultPassInterval))};
  const PassTotals totals = PassTotals() += pass;
  outcome.rows_deleted = totals.rows_deleted;
  outcome.bytes_reclaimed = totals.bytes_reclaimed;
  for (const StepReport& step : pass.steps) {
    const bool is_cut_short = step.error && step.error->cause() == ErrorCause::kOutOfTime;
    outcome.was_cut_short = outcome.was_cut_short || is_cut_short;
    if (step.error && !IsCheck(step) && !is_cut_short && outcome.error.empty())
      outcome.error = WithoutPartitionValues(step.error->ToString());
    outcome.was_interrupted = WasInterrupted(step);
  }
  outcome.was_skipped = pass.steps.back().skipped && pass.steps.back().step == kWholePass;
  return outcome;
}

}  // namespace

void Session::ForgetSourcePaths(Table& table, const Context& context) try {
  for (const Location& folder : FindCheckpoints(table, context))
    ingest::ForgetGonePaths(folder, table, context);
} catch (const Error& error) {
  reporter_.Warn(Format("A stream's checkpoint keeps the paths of its source files: {}",
                        WithoutPartitionValues(error.what())));
}

TablePass Session::RunStepsOn(
    const Target& target, std::string_view name, PassMode mode,
    const std::function<std::vector<StepReport>(Table&, StepReport& whole)>& run) {
  TablePass pass{target.label};
  StepReport whole{std::string(name)};
  std::unique_ptr<Table> table;
  Measure(store_, clock_, whole, [&] {
    const Location root = pass.address.emplace(target.locate());
    UnlessHomeIsDamaged([&] { pass.table = catalog_.DisplayName(root); });
    table = catalog_.Open(root);
    pass.table_id = table->info().id;
    pass.interval = PassInterval(table->info().properties);
    pass.steps = run(*table, whole);
  });
  if (mode == PassMode::kExecute && pass.address) {
    Observe(*pass.address, {table.get(),
                            whole.error ? whole.error->ToString() : "",
                            {.changed_storage = std::ranges::any_of(pass.steps, HasErased)},
                            std::ranges::any_of(pass.steps, IsCheck)});
  }
  if (pass.steps.empty() && (whole.error || whole.skipped)) pass.steps = {whole};
  if (!pass.steps.empty()) ChargeOpening(whole, pass.steps);
  ExplainFailures(pass, mode);
  return pass;
}

TablePass Session::RunPassOn(const Target& target, PassMode mode, std::optional<Properties> assumed,
                             Window* window) {
  return RunStepsOn(target, kWholePass, mode, [&](Table& table, StepReport& whole) {
    TableInfo info = table.info();
    if (assumed) info.properties = *assumed;
    UnlessHomeIsDamaged(
        [&] { whole.skipped = catalog_.PassSwitchOf(info) == PassSwitch::kDisable; });
    if (whole.skipped) whole.detail = "predictive optimization is disabled";
    if (whole.skipped) return std::vector<StepReport>();
    Workspace work(*this);
    work.context.window = window;
    std::vector<StepReport> steps = RunPass(table, mode, work.context, std::move(assumed));
    if (mode == PassMode::kExecute && !steps.back().error) ForgetSourcePaths(table, work.context);
    return steps;
  });
}

void Session::SortByUrgency(std::vector<QueuedPass>& queue,
                            std::chrono::steady_clock::time_point until) {
  std::vector<std::pair<Urgency, size_t>> order;
  for (QueuedPass& one : queue) {
    TableState state;
    std::optional<int64_t> days_overdue;
    try {
      const Location address = one.target.locate();
      state = Schedule(catalog_.home()).Read(address);
      if (queue.size() > 1 && std::chrono::steady_clock::now() < until && !*stop_)
        days_overdue = EstimateDaysOverdue(*catalog_.Open(address), clock_.Now());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its pass says what is wrong.
    }
    one.is_due =
        order.emplace_back(Urgency(state, days_overdue, clock_.Now()), order.size()).first.is_due();
  }
  std::ranges::sort(order);
  queue = order |
          std::views::transform([&](const auto& one) { return std::move(queue[one.second]); }) |
          std::ranges::to<std::vector>();
}

std::vector<TablePass> Session::RunPasses(const std::vector<std::string>& tables,
                                          const RunOptions& options) {
  const auto started = std::chrono::steady_clock::now();
  const auto length = options.max_duration.and_then(ParseInterval);
  if (options.max_duration && length <= Duration(0))
    throw BadUsage("INVALID_USAGE",
                   "The maximum duration needs an interval above zero, such as '1 hour'.");
  std::vector<QueuedPass> queue;
  if (options.retention) {
    queue = QueueRetention(*options.retention, options.mode);
  } else {
    for (Target& target : ToTargets(tables, options.all ? &Home::ListKnown : &Home::ListEnrolled))
      queue.push_back({std::move(target)});
    if (queue.empty() && options.all)
      reporter_.Note("This home knows no table. Find some with `lakesweep discover`.");
    else if (queue.empty())
      reporter_.Note(
          "No table is enrolled in this home. Set a policy with ALTER TABLE … DELETE ROWS.");
  }
  Window window{started + length.value_or(Duration(0))};
  if (length)
    SortByUrgency(queue, started + std::max<Duration>(*length / 10, std::chrono::seconds(1)));

  std::vector<TablePass> passes;
  for (QueuedPass& next : queue) {
    const Instant now = clock_.Now();
    StepReport whole{
        .step = std::string(kWholePass), .error = next.error, .started = now, .ended = now};
    if (!next.error && length && window.has_ended()) {
      whole.skipped = !next.is_due;
      whole.detail = "the time is up, and its last pass is recent";
      if (next.is_due) whole.error = InContext(Window::Ended(), NameOf(next.target), whole);
      passes.push_back({NameOf(next.target), {whole}});
      continue;
    }
    passes.push_back(next.error ? TablePass{next.target.label, {whole}, next.target.locate()}
                                : RunPassOn(next.target, options.mode, std::move(next.assumed),
                                            length ? &window : nullptr));
    window.has_served = true;
    if (options.mode == PassMode::kExecute) Record(passes.back(), /*was_claimed=*/false);
    if (*stop_ && !passes.back().errors().empty()) break;
  }
  return passes;
}

std::string Session::NameOf(const Target& target) try {
  return catalog_.DisplayName(target.locate());
} catch (const Error&) {
  return target.label;
}

std::optional<StepReport> Session::RefreshIfStreaming(const Location& table) {
  if (!catalog_.home().IsStreaming(table)) return std::nullopt;
  StepReport report{"REFRESH"};
  Workspace work(*this);
  work.scope.progress.step = report.step;
  Measure(store_, clock_, report, [&] {
    sql::Execute(sql::RefreshStreamingTable{{.path = table.ToString()}}, work.scope);
  });
  report.rows = work.scope.progress.rows;
  return report;
}

TablePass Session::RunScheduledPass(const Location& table) {
  // A stream that fails must not keep its table's rows from expiring.
  const auto refresh = RefreshIfStreaming(table);
  TablePass pass = RunPassOn(Target::At(table), PassMode::kExecute);
  if (refresh) pass.steps.insert(pass.steps.begin(), *refresh);
  Record(pass, /*was_claimed=*/true);
  return pass;
}

void Session::Record(const TablePass& pass, bool was_claimed) {
  TablePass told = pass;
  // Stopping `serve` is routine, and no failure to alert anybody to.
  std::erase_if(told.steps, [&](const StepReport& step) {
    return step.skipped || (was_claimed && WasInterrupted(step) && !step.has_changes());
  });
  // So is the end of a window.
  for (StepReport& step : told.steps) {
    if (step.error && step.error->cause() == ErrorCause::kOutOfTime) step.error.reset();
  }
  RecordSteps(told, [&](Home& home) {
    RunOutcome outcome = OutcomeOf(pass, Settings::Parse(settings_));
    outcome.was_claimed = was_claimed;
    Schedule(home).Record(pass.address.value(), outcome, clock_.Now());
  });
}

void Session::RecordSteps(const TablePass& pass, const std::function<void(Home&)>& also) try {
  if (!pass.address) return;
  const Settings settings = Settings::Parse(settings_);
  const FullName name = catalog_.NameOf(*pass.address);
  Home& home = catalog_.home();
  home.database().ForWriting().Transact([&] {
    History history(home);
    for (const StepReport& step : pass.steps) {
      Operation operation = ToOperation(step, settings);
      operation.table = *pass.address;
      operation.name = name;
      operation.table_id = pass.table_id;
      operation.metrics.insert_range(pass.metrics);
      history.Add(operation);
    }
    history.ForgetBefore(clock_.Now() - settings.history_retention);
    also(home);
  });
} catch (const Error& error) {
  reporter_.Warn(
      Format("The work on {} is missing from the history: {}", pass.table, error.what()));
}

}  // namespace lakesweep
