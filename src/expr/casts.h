#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "expr/datum.h"

// CAST as Spark does it in ANSI mode.
namespace lakesweep::expr {

inline bool IsNumber(Type type) { return type >= Type::kByte && type <= Type::kDecimal; }
inline bool IsReal(Type type) { return type == Type::kFloat || type == Type::kDouble; }
inline bool IsTimestamp(Type type) { return IsTime(type) && type != Type::kDate; }
// Maps and variants have none, so they cannot be compared.
bool HasOrder(const Field& type);

bool CanCast(const Field& from, const Field& to);
// Whether a greater value never gives a smaller result, and none gives NULL.
bool KeepsOrder(const Field& from, const Field& to);

// Nothing if the value is malformed or does not fit.
std::optional<Datum> TryCast(const Datum& value, const Field& from, const Field& to);
// Throws instead.
Datum Cast(const Datum& value, const Field& from, const Field& to);
// SQL's try_cast: NULL for such a value, or for such a part of an array, map or struct.
Datum CastOrNull(const Datum& value, const Field& from, const Field& to);

// Nothing unless the integer type holds it.
std::optional<Datum> FitInteger(std::optional<Unscaled> number, Type type);
// Java's cast to long: it cuts the fraction off and saturates, and NaN gives 0.
int64_t Truncate(double number);
// The fewest digits that give the same FLOAT or DOUBLE, spelled as Java does: `1.0`, `1.0E-5`.
std::string WriteReal(double number, Type type);
// Without the spaces and control characters at its ends.
std::string_view TrimControls(std::string_view text);

}  // namespace lakesweep::expr
