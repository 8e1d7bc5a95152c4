#pragma once

#include <arrow/type_fwd.h>

#include "datafile/value.h"
#include "ingest/read/options.h"

// From a value's text to a value of a column's type.
namespace lakesweep::ingest {

// How well a value fits its column's type, from best to worst.
enum class Fit : uint8_t {
  kWhole,
  kHasOtherKeys,  // An object has keys that its struct lacks.
  kMismatch,      // The value, or a part of it, becomes NULL.
  kAmbiguous,
};

class CellParser {
 public:
  CellParser(const Spelling& spelling, bool allows_decimal_comma)
      : spelling_(spelling), allows_decimal_comma_(allows_decimal_comma) {}

  // Appends one value, whatever the outcome. The text of a nested type is JSON.
  Fit Append(const Field& field, std::string_view text, arrow::ArrayBuilder& out) const;
  // A fast path that parses the whole column at once. Returns null unless every value has the
  // plainest spelling.
  std::shared_ptr<arrow::Array> ParsePlain(const Field& field,
                                           const arrow::StringArray& texts) const;
  // Parses a value of a primitive field. Sets `fit` if it returns nullopt.
  std::optional<Value> Parse(const Field& field, std::string_view text, Fit& fit) const;

 private:
  Fit AppendJson(const Field& field, const struct JsonValue& value, arrow::ArrayBuilder& out) const;
  std::optional<Value> ParseTimeCell(Type type, std::string_view text, Fit& fit) const;
  std::optional<Value> ParseNumberCell(const Field& field, std::string_view text, Fit& fit) const;

  const Spelling& spelling_;
  bool allows_decimal_comma_;
};

// `out` builds the field's Arrow type.
void AppendValue(const Field& field, const Value& value, arrow::ArrayBuilder& out);

}  // namespace lakesweep::ingest
