#include "service/scheduler.h"

#include "base/text.h"

namespace lakesweep::service {

bool Scheduler::RunNext(Session& session, std::optional<std::set<Location>> barred) {
  std::unique_lock lock(claiming_);
  if (barred) barred->insert_range(running_);
  Schedule schedule(session.catalog().home());
  const Instant now = clock_.Now();
  if (round_started_ == Instant()) round_started_ = now;
  const auto claim_pass = [&]() -> std::optional<TableState> {
    if (!barred) return std::nullopt;
    return schedule.Claim(round_started_, now, *barred).or_else([&] {
      round_started_ = now;
      return schedule.Claim(now, now, barred.value());
    });
  };
  // They take turns, so that neither kind of work waits for all of the other.
  auto state = was_check_ ? claim_pass() : std::nullopt;
  was_check_ = false;
  if (!state) {
    state = schedule.ClaimCheck(now, running_);
    was_check_ = state.has_value();
  }
  if (!state) state = claim_pass();
  if (!state) return false;
  const bool is_check = was_check_;
  running_.insert(state->table);
  lock.unlock();
  try {
    if (is_check) {
      const Receipt receipt = session.RunScheduledVerify(state->table);
      log_.Note(Format("{}: checked, and found {}.", receipt.table, ToString(receipt.verdict())));
    } else {
      RunDueWork(*state, session);
    }
  } catch (const std::exception& exception) {
    const Error error = AsError(exception);
    log_.Warn(Format("[{}] {}: {}", error.error_class(), state->table, error.what()));
  }
  lock.lock();
  running_.erase(state->table);
  return true;
}

void Scheduler::RunDueWork(const TableState& state, Session& session) {
  // A new table is first only checked, so that it can queue by its deadline. If that went wrong,
  // the pass does not wait for it again.
  if (state.receipt.empty() && state.attempts == 0) {
    session.RunScheduledVerify(state.table);
    return Schedule(session.catalog().home()).MakeDue(state.table);
  }
  const TablePass pass = session.RunScheduledPass(state.table);
  std::vector<std::string> changes;
  for (const StepReport& step : pass.steps) {
    if (step.error) log_.Warn(WithoutPartitionValues(step.error->ToString()));
    if (step.has_changes())
      changes.push_back(Format("{} {}", step.step,
                               step.rows > 0
                                   ? Count(step.rows, "row")
                                   : Count(step.files_removed + step.files_added, "file")));
  }
  const Receipt receipt = session.RunScheduledVerify(state.table);
  log_.Note(Format("{}: {}; the verdict is {}.", pass.table,
                   changes.empty() ? "no change" : Join(changes, ", "),
                   ToString(receipt.verdict())));
}

}  // namespace lakesweep::service
