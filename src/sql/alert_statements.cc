// The statements about alerts. `serve` checks them.

#include <algorithm>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "home/history.h"
#include "sql/statement_context.h"

namespace lakesweep::sql {
namespace {

// A webhook's path is often its secret.
std::string HostOf(const std::string& webhook) {
  if (webhook.starts_with('$')) return webhook;
  const std::string address = WithoutSecrets(webhook);
  return address.substr(0, address.find('/', address.find("://") + 3));
}

bool HasAlert(Alerts& alerts, const std::string& name) {
  return std::ranges::contains(alerts.List(), name, &Alert::name);
}

}  // namespace

Result Execute(const CreateAlert& statement, StatementContext& scope) {
  Alert alert = statement.alert;
  if (!alert.webhook.starts_with("https://") && !alert.webhook.starts_with("http://") &&
      !alert.webhook.starts_with('$'))
    throw BadUsage(
        "INVALID_WEBHOOK",
        "A webhook is an http:// or https:// address, or '$NAME' for a variable that holds one.");
  Alerts alerts(scope.catalog.home());
  if (!statement.or_replace && HasAlert(alerts, alert.name))
    throw Failed("ALERT_ALREADY_EXISTS", "{} exists already. Write CREATE OR REPLACE to change it.",
                 alert.name);
  // A slip shows now, and not when the alert is needed.
  scope.queries.Run(Tokenize(alert.query));
  alert.seen = History(scope.catalog.home()).ReadLastNumber();
  alerts.Define(alert);
  return nullptr;
}

Result Execute(const DropAlert& statement, StatementContext& scope) {
  Alerts alerts(scope.catalog.home());
  if (!statement.if_exists && !HasAlert(alerts, statement.name))
    throw NotFound("ALERT_NOT_FOUND", "There is no alert {}. See SHOW ALERTS.", statement.name);
  alerts.Drop(statement.name);
  return nullptr;
}

Result Execute(const ShowAlerts& /*statement*/, StatementContext& scope) {
  const auto& text = arrow::utf8();
  RowBuilder rows({arrow::field("name", text), arrow::field("every", text),
                   arrow::field("webhook", text), arrow::field("last_fired", Timestamp()),
                   arrow::field("last_error", text), arrow::field("query", text)});
  for (const Alert& alert : Alerts(scope.catalog.home()).List()) {
    rows.Append({{"name", alert.name},
                 {"every", FormatInterval(alert.every)},
                 {"webhook", HostOf(alert.webhook)},
                 {"last_fired", OrNull(alert.last_fired.transform(ToMicros))},
                 {"last_error", alert.last_error.empty() ? Json() : Json(alert.last_error)},
                 {"query", alert.query}});
  }
  return rows.Finish();
}

}  // namespace lakesweep::sql
