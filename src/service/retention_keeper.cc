#include "service/retention_keeper.h"

#include <ranges>

#include "base/text.h"
#include "retention/retention_file.h"

namespace lakesweep::service {
namespace {

constexpr std::chrono::seconds kLookEvery(1);
constexpr std::chrono::minutes kRetryAfter(1);

}  // namespace

void RetentionKeeper::Apply(Session& session) {
  failed_.reset();
  due_ = clock_.Now() + std::min<Duration>(period_, kRetryAfter);
  text_.clear();
  text_ = retention::File::ReadText(session.store(), Location::Parse(path_));
  std::map<Location, std::string> failed;
  for (const TablePlan& plan : session.ApplyRetention(path_)) {
    if (plan.error) {
      log_.Warn(failed[plan.address] = WithoutPartitionValues(plan.error->ToString()));
    } else if (!plan.edits.empty()) {
      log_.Note(Format("{}: {} applied.", plan.table, Count(std::ssize(plan.edits), "change")));
    }
  }
  if (failed.empty()) due_ = clock_.Now() + period_;
  Schedule(session.catalog().home()).Bar(failed);
  failed_ = failed | std::views::keys | std::ranges::to<std::set>();
}

std::optional<std::set<Location>> RetentionKeeper::Keep(Session& session) {
  const std::scoped_lock lock(keeping_);
  const Instant now = clock_.Now();
  if (now - looked_at_ < kLookEvery) return failed_;
  looked_at_ = now;
  const bool was_sound = failed_.has_value();
  bool is_due = now >= due_;
  try {
    is_due = is_due || retention::File::ReadText(session.store(), Location::Parse(path_)) != text_;
    if (is_due) Apply(session);
  } catch (const Error& error) {
    failed_.reset();
    if (!is_due) text_.clear();
    if (!was_sound && !is_due) return failed_;
    log_.Warn(Format("Passes are paused: {}", error.ToString()));
    // The error can quote the file, which a viewer of one table is not to see.
    std::map<Location, std::string> all;
    for (const Location& table : session.catalog().home().ListEnrolled())
      all[table] = Format("[{}] The retention file cannot be applied. The log of `serve` says why.",
                          error.error_class());
    Schedule(session.catalog().home()).Bar(all);
  }
  return failed_;
}

}  // namespace lakesweep::service
