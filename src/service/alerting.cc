#include "service/alerting.h"

#include <algorithm>
#include <cstdlib>

#include <arrow/table.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "storage/remote/http.h"

namespace lakesweep::service {
namespace {

std::string AddressOf(const Alert& alert) {
  if (!alert.webhook.starts_with('$')) return alert.webhook;
  const char* address = std::getenv(alert.webhook.substr(1).c_str());
  if (address != nullptr && std::string_view(address).starts_with("http")) return address;
  throw Failed("INVALID_WEBHOOK", "The variable {} holds no http:// or https:// address.",
               alert.webhook.substr(1));
}

void Fire(const Alert& alert, const arrow::Table& rows, Instant now) {
  constexpr int64_t kMostRows = 100;
  // Chat services show `text`, and read markup in it. So it holds nothing from the rows.
  const std::string body = DumpJson(
      {{"alert", alert.name},
       {"text", Format("lakesweep alert {}: {}", alert.name, Count(rows.num_rows(), "row"))},
       {"time", FormatTime(now) + "Z"},
       {"row_count", rows.num_rows()},
       {"rows", RowsToJson(*rows.Slice(0, kMostRows))}});
  const remote::HttpReply reply = remote::SendHttp({"POST",
                                                    AddressOf(alert),
                                                    {{"content-type", "application/json"}},
                                                    body,
                                                    std::nullopt,
                                                    std::chrono::seconds(10)});
  if (reply.status / 100 == 2) return;
  throw Retryable(
      "WEBHOOK_FAILED", "The webhook {}.",
      reply.status == 0 ? "gave no reply: " + reply.body : Format("answered {}", reply.status));
}

}  // namespace

void CheckAlerts(Session& session, const Clock& clock, Reporter& log) {
  Home& home = session.catalog().home();
  for (Alert& alert : Alerts(home).List()) {
    const Instant now = clock.Now();
    if (alert.next_run > now) continue;
    try {
      const int64_t newest = History(home).ReadLastNumber();
      const auto rows = session.RunQueryOf(alert, newest);
      if (rows->num_rows() > 0) {
        Fire(alert, *rows, now);
        alert.last_fired = now;
      }
      alert.seen = newest;
      alert.next_run = now + alert.every;
      alert.last_error.clear();
    } catch (const std::exception& exception) {
      const Error error = AsError(exception);
      if (error.cause() == ErrorCause::kInterrupted) return;
      alert.next_run = now + std::min<Duration>(alert.every, std::chrono::minutes(1));
      alert.last_error = WithoutPartitionValues(error.ToString());
      log.Warn(Format("The alert {} failed: {}", alert.name, alert.last_error));
    }
    Alerts(home).RecordCheck(alert);
  }
}

}  // namespace lakesweep::service
