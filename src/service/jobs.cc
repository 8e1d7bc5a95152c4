#include "service/jobs.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/uuid.h"
#include "storage/stores.h"

namespace lakesweep::service {
namespace {

constexpr int kMostRunning = 4;
constexpr size_t kMostRemembered = 1000;
constexpr size_t kMostMessages = 20;
constexpr std::chrono::hours kPreviewLasts(1);

}  // namespace

std::string_view ToString(Action::Kind kind) {
  static constexpr std::array kNames = {"check", "pass", "OPTIMIZE", "PURGE", "VACUUM"};
  return kNames.at(std::to_underlying(kind));
}

std::string Job::title() const {
  return Format("{} of the {}{}", mode == PassMode::kDryRun ? "Preview" : "Run",
                ToString(action.kind),
                action.retain ? ", retaining " + FormatInterval(*action.retain) : "");
}

struct Jobs::Entry {
  Job job;
  std::jthread thread;
};

class Jobs::Listener final : public Reporter {
 public:
  Listener(Job& job, std::mutex& mutex) : job_(job), mutex_(mutex) {}

  void Progress(std::string_view activity, size_t done, size_t total) override {
    const std::scoped_lock lock(mutex_);
    job_.activity = activity;
    job_.done = done;
    job_.total = total;
  }
  void Note(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    if (job_.messages.size() < kMostMessages)
      job_.messages.push_back(WithoutPartitionValues(message));
  }
  void Warn(std::string_view message) override { Note(message); }

 private:
  Job& job_;
  std::mutex& mutex_;
};

Jobs::Jobs(const ServeOptions& options, const Clock& clock, Reporter& log, const StopFlag& stop)
    : options_(options), clock_(clock), log_(log), stop_(stop) {}

Jobs::~Jobs() = default;

std::string Jobs::Preview(const Action& action, const std::string& table_name) {
  const std::scoped_lock lock(mutex_);
  return Start({action, table_name,
                action.kind == Action::Kind::kCheck ? PassMode::kExecute : PassMode::kDryRun});
}

std::string Jobs::Confirm(const std::string& id, const std::string& principal) {
  const std::scoped_lock lock(mutex_);
  Job& preview = Own(id, principal);
  if (!preview.awaits_confirmation || preview.ended < clock_.Now() - kPreviewLasts)
    throw Refused("PREVIEW_REQUIRED", "That preview is used up or too old. Make a new one.");
  Job job{preview.action, preview.table_name, PassMode::kExecute};
  job.action.definition = preview.result.definition;
  std::string started = Start(std::move(job));
  preview.awaits_confirmation = false;
  return started;
}

Job Jobs::Find(const std::string& id, const std::string& principal) {
  const std::scoped_lock lock(mutex_);
  return Own(id, principal);
}

std::vector<Job> Jobs::ListRunning(const Location& table, const std::string& principal) {
  const std::scoped_lock lock(mutex_);
  std::vector<Job> running;
  for (const auto& [job, thread] : entries_) {
    if (!job.ended && job.action.table == table && job.action.principal == principal)
      running.push_back(job);
  }
  return running;
}

Job& Jobs::Own(const std::string& id, const std::string& principal) {
  for (auto& [job, thread] : entries_) {
    if (job.id == id && job.action.principal == principal) return job;
  }
  throw NotFound("JOB_NOT_FOUND",
                 "You have no such job. After a restart, its steps are on the table's page.");
}

std::string Jobs::Start(Job job) {
  int running = 0;
  for (Entry& entry : entries_) {
    running += entry.job.ended ? 0 : 1;
    if (entry.job.ended) entry.thread = {};
  }
  if (running >= kMostRunning)
    throw Retryable("TOO_MANY_REQUESTS",
                    "{} actions are running already. Try again when one has ended.", running);
  job.id = Uuid::Random().ToString();
  if (job.mode == PassMode::kExecute)
    log_.Note(Format("{} started the {} of {}.", job.action.principal, ToString(job.action.kind),
                     job.table_name));
  Entry& entry = entries_.emplace_back(std::move(job));
  entry.thread = std::jthread([this, &entry] { Run(entry.job); });
  return entry.job.id;
}

void Jobs::Run(Job& job) {
  TablePass result;
  try {
    Stores store;
    Listener listener(job, mutex_);
    Session session(store, clock_, listener, options_.home, options_.settings);
    session.StopOn(stop_);
    result = session.RunAction(job.action, job.mode);
  } catch (const std::exception& exception) {
    result.steps = {{.step = Upper(ToString(job.action.kind)), .error = AsError(exception)}};
  }
  const std::scoped_lock lock(mutex_);
  if (entries_.size() > kMostRemembered) {
    const auto oldest =
        std::ranges::find_if(entries_, [](const Entry& one) { return one.job.ended.has_value(); });
    if (oldest != entries_.end()) entries_.erase(oldest);
  }
  // A finding, or one bad file, does not keep the rest from being done.
  job.awaits_confirmation = job.mode == PassMode::kDryRun &&
                            std::ranges::all_of(result.steps, LetsPassGoOn) &&
                            !std::ranges::all_of(result.steps, &StepReport::skipped);
  job.result = std::move(result);
  job.ended = clock_.Now();
}

}  // namespace lakesweep::service
