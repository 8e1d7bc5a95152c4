#pragma once

#include <compare>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "datafile/value.h"

namespace lakesweep::expr {

// A value of any type, or NULL. Simple types are held as in Value, and intervals as months or
// microseconds. A struct or array is a list, and a map is a list of key-value pairs.
struct Datum {
  using List = std::vector<Datum>;

  static Datum Of(bool truth) { return {int64_t{truth ? 1 : 0}}; }
  static Datum Of(const std::optional<Value>& value);
  // Nothing for NULL and for a list.
  std::optional<Value> ToValue() const;

  bool is_null() const { return held.index() == 0; }
  bool is_true() const { return !is_null() && integer() != 0; }
  int64_t integer() const { return std::get<int64_t>(held); }
  double real() const { return std::get<double>(held); }
  Unscaled unscaled() const { return std::get<Unscaled>(held); }
  const std::string& text() const { return std::get<std::string>(held); }
  const List& items() const { return std::get<List>(held); }

  std::variant<std::monostate, int64_t, double, Unscaled, std::string, List> held;
};

// Spark's order of two values of one type: NULL comes first, NaN last, and -0.0 equals 0.0.
std::weak_ordering operator<=>(const Datum& left, const Datum& right);
inline bool operator==(const Datum& left, const Datum& right) { return (left <=> right) == 0; }

// Times must be in microseconds.
Datum DatumAt(const arrow::Array& array, int64_t row);

// An expression failed on a row. That ends the statement, where a bad file is only passed over.
class EvaluationError : public Error {
 public:
  explicit EvaluationError(const Error& cause) : Error(cause) {}
};
// `problem` is a sentence, and must not quote the value.
EvaluationError BadValue(std::string_view problem);

}  // namespace lakesweep::expr
