#pragma once

#include <arrow/type_fwd.h>

#include "datafile/value.h"
#include "ingest/read/options.h"

// From a value's text to a value of a column's type.
namespace lakesweep::ingest {

// In rising order of trouble.
enum class Fit : uint8_t {
  kWhole,
  kHasOtherKeys,  // An object has keys that its struct lacks.
  kMismatch,      // NULL stands for it, or for a part of it.
  kAmbiguous,
};

class CellParser {
 public:
  CellParser(const Spelling& spelling, bool allows_decimal_comma)
      : spelling_(spelling), allows_decimal_comma_(allows_decimal_comma) {}

  // Appends one value, whatever the outcome. The text of a nested type is JSON.
  Fit Append(const Field& field, std::string_view text, arrow::ArrayBuilder& out) const;
  // The whole column at once, if its values are all spelled the plainest way. Otherwise null.
  std::shared_ptr<arrow::Array> ParsePlain(const Field& field,
                                           const arrow::StringArray& texts) const;
  // For a field that has no parts. `fit` is set if there is no value.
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
