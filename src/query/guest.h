#pragma once

// What the queries of a caller over HTTP are held to.

#include "expr/tokens.h"
#include "query/duckdb.h"

namespace lakesweep {

inline constexpr QueryLimits kGuestLimits = {.time = std::chrono::seconds(60),
                                             .memory_bytes = 1 << 30};

// Refuses all but listed functions, and DuckDB's views of itself. It judges tokens, not their
// meaning, so that no syntax of DuckDB's own can get round it.
void RequireHarmless(TokenSpan query);

}  // namespace lakesweep
