#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "datafile/schema.h"

// Spark's functions and casts in DuckDB's terms. Arguments are DuckDB expressions.
namespace lakesweep {

// Nothing if Spark's function of this lower-case name and arity is not one that we vouch for.
std::optional<std::string> TranslateCall(std::string_view name,
                                         std::span<const std::string> arguments);

// Whether TranslateCall knows a function of this name.
bool IsKnownFunction(std::string_view name);

// `verb` is CAST or TRY_CAST.
std::string TranslateCast(std::string_view verb, const std::string& value, const Field& type);

// To be run once in each database, for the two above.
std::string_view FunctionDefinitions();

}  // namespace lakesweep
