#pragma once

#include <functional>
#include <string>

#include "base/properties.h"
#include "home/home.h"

namespace lakesweep {

// One step of one pass. It holds no row values.
struct Operation {
  Location table;
  // The table's name at the time. Empty if it had none.
  FullName name;
  std::string table_id;
  std::string type;
  std::string id;
  Instant started;
  Instant ended;
  Properties metrics;
  double usage = 0;
  // Both are empty after a success.
  std::string error_class;
  std::string error;

  // As Databricks spells it.
  std::string status() const;
};

// The home's record of what passes did. Operations are numbered from 1 as they are added.
class History {
 public:
  using Visitor = std::function<void(const Operation&)>;

  explicit History(Home& home) : home_(home) {}

  void Add(const Operation& operation);
  void ForgetBefore(Instant time);

  int64_t ReadLastNumber();
  // A run of operations that is short enough to read at once, since no pass can record its steps
  // meanwhile.
  struct Page {
    int64_t after = 0;
    int64_t until = 0;
  };
  std::vector<Page> ListPages(int64_t after, int64_t until);
  // The earliest start and the latest end of its operations, if it has any.
  std::optional<std::pair<Instant, Instant>> ReadTimes(Page page);
  // Oldest first.
  void VisitPage(Page page, const Visitor& visit);
  void VisitTable(const Location& table, Instant since, const Visitor& visit);
  std::string ReadMetastoreId();

 private:
  void Visit(const std::string& where, const Sqlite::Row& parameters, const Visitor& visit);

  Home& home_;
};

}  // namespace lakesweep
