#include "service/serve.h"

#include <thread>

#include "lifecycle/rules/deadline.h"
#include "service/alerting.h"
#include "service/retention_keeper.h"
#include "service/scheduler.h"
#include "service/web_server.h"
#include "storage/stores.h"
#include "table/own_properties.h"

namespace lakesweep::service {

void Serve(ServeOptions options, const Clock& clock, Reporter& log, const StopFlag& stop) {
  if (!Settings::Parse(options.settings).pass_interval)
    options.settings.emplace(property::kPassInterval, FormatInterval(kDefaultPassInterval));
  Home home(options.home);
  Schedule(home).Bar({});
  std::optional<RetentionKeeper> keeper;
  if (options.retention) {
    const Duration period = std::min<Duration>(
        Settings::Parse(options.settings).pass_interval.value(), std::chrono::hours(1));
    Stores store;
    Session session(store, clock, log, options.home, options.settings);
    session.StopOn(stop);
    keeper.emplace(*options.retention, period, clock, log).Apply(session);
  }
  const WebServer web(options, clock, log, stop);
  log.Note(Format("Serving on {}", web.address()));

  // `work` says whether it found something to do.
  const auto repeat = [&](const std::function<bool(Session&)>& work) {
    Stores store;
    while (!stop) {
      try {
        // Afresh each time, so that changes to the user's catalogs count.
        Session session(store, clock, log, options.home, options.settings);
        session.StopOn(stop);
        while (!stop && work(session)) {
        }
      } catch (const std::exception& exception) {
        log.Warn(AsError(exception).what());
        Pause(std::chrono::seconds(10), stop);
      }
      Pause(std::chrono::seconds(1), stop);
    }
  };
  Scheduler scheduler(clock, log);
  std::vector<std::jthread> workers(options.workers);
  const auto run_next = [&](Session& session) {
    return scheduler.RunNext(session, keeper ? keeper->Keep(session) : std::set<Location>());
  };
  for (std::jthread& worker : workers) worker = std::jthread(repeat, run_next);
  const std::jthread watcher(repeat, [&](Session& session) {
    // Other engines tell nobody of their commits. Looking for them takes a tenth of one thread.
    const auto started = std::chrono::steady_clock::now();
    for (const Location& table : session.catalog().home().ListTracked()) {
      if (!stop) session.Look(table);
    }
    const auto took = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
    Pause(std::max<Duration>(std::chrono::seconds(5), 9 * took), stop);
    return false;
  });
  repeat([&](Session& session) {
    CheckAlerts(session, clock, log);
    return false;
  });
}

}  // namespace lakesweep::service
