#include "home/alerts.h"

namespace lakesweep {

std::vector<Alert> Alerts::List() {
  std::vector<Alert> alerts;
  database_.ForReading().Visit("SELECT * FROM alerts ORDER BY name", {}, [&](Sqlite::Row& row) {
    alerts.push_back({row[0], row[1], row[2], Duration(std::stoll(row[3])), std::stoll(row[4]),
                      TimeOfCell(row[5]), TimeOfCell(row[6]), row[7]});
  });
  return alerts;
}

void Alerts::Define(const Alert& alert) {
  database_.ForWriting().Run(
      "INSERT INTO alerts (name, query, webhook, every, seen) VALUES (?1, ?2, ?3, ?4, ?5)"
      "  ON CONFLICT DO UPDATE SET query = ?2, webhook = ?3, every = ?4, next_run = NULL",
      {alert.name, alert.query, alert.webhook, std::to_string(alert.every.count()),
       std::to_string(alert.seen)});
}

void Alerts::RecordCheck(const Alert& alert) {
  database_.ForWriting().Run(
      "UPDATE alerts SET seen = ?, next_run = ?, last_fired = ?, last_error = ? WHERE name = ?",
      {std::to_string(alert.seen), alert.next_run.transform(ToCell).value_or(""),
       alert.last_fired.transform(ToCell).value_or(""), alert.last_error, alert.name});
}

void Alerts::Drop(const std::string& name) {
  database_.ForWriting().Run("DELETE FROM alerts WHERE name = ?", {name});
}

}  // namespace lakesweep
