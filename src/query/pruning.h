#pragma once

#include <functional>
#include <optional>

#include "datafile/predicate.h"
#include "query/tokens.h"

namespace lakesweep {

// The value of a constant expression in a column's type, if comparing the column with either gives
// the same result.
using ConstantFolder = std::function<std::optional<Value>(TokenSpan constant, const Field& column)>;

// The part of a WHERE clause that statistics can decide. What it does not fully understand becomes
// opaque, which only costs reading.
Condition ToCondition(TokenSpan where, std::span<const Field> columns, const ConstantFolder& fold);

}  // namespace lakesweep
