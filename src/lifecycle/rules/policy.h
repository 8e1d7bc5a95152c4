#pragma once

#include <cstdint>
#include <optional>

#include "base/properties.h"
#include "expr/predicate.h"
#include "table/table.h"

namespace lakesweep {

// Auto-TTL: a row has expired when its value in `column` is before now minus `days`.
struct Policy {
  // Nothing if the properties declare none. Throws if they declare one that cannot be applied.
  static std::optional<Policy> Read(const Properties& properties, const Schema& schema);
  static std::optional<Policy> Read(const TableInfo& table) {
    return Read(table.properties, table.layout->schema);
  }
  static bool IsKey(std::string_view property);

  // The value of `column` below which a row has expired.
  int64_t LimitAt(Instant now) const;
  Predicate ExpiredAt(Instant now) const { return Predicate::Before(column, LimitAt(now)); }

  Field column;
  int64_t days = 0;
  // For DATE and TIMESTAMP_NTZ.
  TimeZone zone;
};

// A table's, schema's or catalog's switch for automatic passes.
enum class PassSwitch : uint8_t { kInherit, kEnable, kDisable };
std::string_view ToString(PassSwitch value);
std::optional<PassSwitch> ParsePassSwitch(std::string_view text);
PassSwitch OwnPassSwitch(const Properties& properties);

// Checks the `autottl.` and `lakesweep.` properties among `changed`, and puts their names into
// their proper case. `others` are the table's remaining properties.
Properties CheckOwnProperties(const Properties& changed, Properties others, const Schema& schema);

// "30 days after created_at". Nothing if the table has none. It is not checked.
std::optional<std::string> DescribePolicy(const Properties& properties);

}  // namespace lakesweep
