#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/properties.h"
#include "base/text.h"
#include "table/own_properties.h"

// Legal holds as a table's properties store them.
namespace lakesweep {

// Predicates in Spark's dialect, by the hold's name.
using Holds = std::map<std::string, std::string>;
inline constexpr std::string_view kWholeTable = "TRUE";

inline bool IsHoldKey(std::string_view key) {
  return Lower(key).starts_with(property::kHoldPrefix);
}

inline Holds ReadHolds(const Properties& properties) {
  Holds holds;
  for (const auto& [key, where] : properties) {
    if (IsHoldKey(key)) holds[key.substr(property::kHoldPrefix.size())] = where;
  }
  return holds;
}

// The predicates of an earlier version's holds that have ended since. They can hold row values.
inline std::vector<std::string> DroppedPredicates(const Properties& earlier,
                                                  const Properties& current) {
  std::vector<std::string> dropped;
  for (const auto& [key, where] : earlier) {
    if (IsHoldKey(key) && where != kWholeTable && FindProperty(current, key) != where)
      dropped.push_back(where);
  }
  return dropped;
}

}  // namespace lakesweep
