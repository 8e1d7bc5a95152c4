#include "home/history.h"

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"

namespace lakesweep {

std::string Operation::status() const {
  if (error_class.empty()) return "SUCCESSFUL";
  return error_class == "AUTO_TTL_COLUMN_DOES_NOT_EXIST_ERROR" ? "FAILED: " + error_class
                                                               : "FAILED: INTERNAL_ERROR";
}

void History::Add(const Operation& operation) {
  home_.database().ForWriting().Run(
      "INSERT INTO operations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {home_.Spelling(operation.table), Join(operation.name, "."), operation.table_id,
       operation.type, operation.id, ToCell(operation.started), ToCell(operation.ended),
       DumpJson(operation.metrics), Format("{}", operation.usage), operation.error_class,
       operation.error});
}

void History::ForgetBefore(Instant time) {
  home_.database().ForWriting().Run("DELETE FROM operations WHERE started < ?", {ToCell(time)});
}

int64_t History::ReadLastNumber() {
  return std::stoll(home_.database()
                        .ForReading()
                        .Run("SELECT coalesce(max(number), 0) FROM operations")
                        .at(0)
                        .at(0));
}

std::vector<History::Page> History::ListPages(int64_t after, int64_t until) {
  constexpr int64_t kPage = 5'000;
  const auto lowest =
      home_.database().ForReading().Run("SELECT coalesce(min(number), 1) - 1 FROM operations");
  std::vector<Page> pages;
  for (after = std::max<int64_t>(after, std::stoll(lowest.at(0).at(0))); after < until;
       after += kPage)
    pages.push_back({after, std::min(until, after + kPage)});
  return pages;
}

std::optional<std::pair<Instant, Instant>> History::ReadTimes(Page page) {
  const Sqlite::Row row = home_.database()
                              .ForReading()
                              .Run(
                                  "SELECT min(min(started, ended)), max(max(started, ended)) FROM "
                                  "operations WHERE number > ? AND number <= ?",
                                  {std::to_string(page.after), std::to_string(page.until)})
                              .at(0);
  return TimeOfCell(row[0]).transform(
      [&](Instant first) { return std::pair(first, TimeOfCell(row[1]).value()); });
}

void History::VisitPage(Page page, const Visitor& visit) {
  Visit("number > ? AND number <= ?", {std::to_string(page.after), std::to_string(page.until)},
        visit);
}

void History::VisitTable(const Location& table, Instant since, const Visitor& visit) {
  Visit("location = ? AND started >= ?", {home_.Spelling(table), ToCell(since)}, visit);
}

std::string History::ReadMetastoreId() {
  return home_.database().ForReading().Run("SELECT id FROM metastore").at(0).at(0);
}

void History::Visit(const std::string& where, const Sqlite::Row& parameters, const Visitor& visit) {
  for (const Sqlite::Row& row : home_.database().ForReading().Run(
           "SELECT * FROM operations WHERE " + where + " ORDER BY number", parameters)) {
    const auto name = Split(row[2], '.');
    visit({Location::Parse(row[1]),
           {name.begin(), name.end()},
           row[3],
           row[4],
           row[5],
           FromMicros(std::stoll(row[6])),
           FromMicros(std::stoll(row[7])),
           ParseJson(row[8], "the history").get<Properties>(),
           ParseNumber<double>(row[9]).value_or(0),
           row[10],
           row[11]});
  }
}

}  // namespace lakesweep
