#pragma once

#include <cstdint>
#include <optional>

#include "base/properties.h"
#include "table/table.h"

namespace lakesweep {

// A table's, schema's or catalog's switch for automatic passes.
enum class PassSwitch : uint8_t { kInherit, kEnable, kDisable };
std::string_view ToString(PassSwitch value);
std::optional<PassSwitch> ParsePassSwitch(std::string_view text);
PassSwitch OwnPassSwitch(const Properties& properties);

// Checks the values of the `autottl.` and `lakesweep.` properties, other than rules, and puts their
// names into their proper case.
Properties CheckOwnProperties(const Properties& changed);

}  // namespace lakesweep
