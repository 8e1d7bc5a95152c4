#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lifecycle/rules/rule_clause.h"
#include "storage/object_store.h"

namespace lakesweep::retention {

// Something from the file, with the line on which it stands.
template <typename Value>
struct OnLine {
  Value value;
  int line = 0;
};

// An error that a line of the file is to blame for.
class Fault : public Error {
 public:
  using Error::Error;
};

// A retention file, as far as it can be checked without any table.
struct File {
  struct Entry {
    OnLine<std::string> match;
    // Nothing leaves a table's rules alone, and does not cover it.
    std::optional<std::map<std::string, OnLine<RuleClause>>> rules;
    std::map<std::string, OnLine<std::string>> properties;
  };

  struct Hold {
    int line = 0;
    std::string match = "*";
    Tokens where;
    // By the subject's name: the values that stand for the people under the hold.
    std::map<std::string, std::vector<std::string>> people;
  };

  static std::string ReadText(ObjectStore& store, const Location& location);
  static File Parse(const Location& location, const std::string& text);
  static File Read(ObjectStore& store, const Location& location) {
    return Parse(location, ReadText(store, location));
  }

  // `error` with its place in the file before it.
  Fault At(int line, const Error& error) const;

  Location location;
  std::vector<OnLine<std::string>> sources;
  std::vector<Entry> entries;
  // By the subject's name: the columns that may hold it.
  std::map<std::string, std::vector<ColumnPath>> subjects;
  std::map<std::string, Hold> holds;
};

}  // namespace lakesweep::retention
