#include "ingest/read/inference.h"

#include <algorithm>

#include <arrow/array.h>

#include "base/text.h"
#include "ingest/read/cells.h"
#include "ingest/read/json_value.h"

namespace lakesweep::ingest {
namespace {

constexpr size_t kMaxStructFields = 1000;

bool IsNumber(Type type) { return type >= Type::kByte && type <= Type::kDecimal; }

void Widen(const Field& other, Field& field) {
  const auto become = [&](const Field& type) {
    field = {field.name,     field.stored_name, std::nullopt, type.type,
             type.precision, type.scale,        true,         false,
             type.children};
  };
  if (other.type == Type::kVoid) return;
  if (field.type == Type::kVoid) return become(other);
  if (field.type == other.type) {
    if (field.type == Type::kStruct) MergeFields(other.children, field.children);
    for (size_t i = 0; field.type != Type::kStruct && i < field.children.size(); ++i)
      Widen(other.children[i], field.children[i]);
    const int scale = std::max(field.scale, other.scale);
    field.precision = std::min(
        38, std::max(field.precision - field.scale, other.precision - other.scale) + scale);
    field.scale = scale;
    // An object with this many keys uses data as its keys, so it is not a struct.
    if (field.children.size() > kMaxStructFields) become({.type = Type::kString});
  } else if (IsInteger(field.type) && IsInteger(other.type)) {
    field.type = std::max(field.type, other.type);
  } else if (IsNumber(field.type) && IsNumber(other.type)) {
    become({.type = Type::kDouble});
  } else {
    become({.type = IsTime(field.type) && IsTime(other.type) ? Type::kTimestamp : Type::kString});
  }
}

// A postcode's leading zero, a phone number's plus and a long id's last digits would be lost.
bool KeepsItsDigits(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const bool is_whole = text.find_first_not_of("0123456789") == std::string_view::npos;
  return !text.starts_with('+') && !(text.size() > 1 && text[0] == '0' && IsDigit(text[1])) &&
         (!is_whole || ParseNumber<int64_t>(text));
}

class Guesser {
 public:
  Guesser(const ReadOptions& options, bool allows_decimal_comma)
      : options_(options), parser_(options.spelling, allows_decimal_comma) {}

  Field OfText(std::string_view text, Cells cells) const {
    text = Trim(text);
    if (text.empty()) return {.type = cells == Cells::kUntyped ? Type::kVoid : Type::kString};
    if (cells == Cells::kJson && (text.starts_with('{') || text.starts_with('[')))
      return OfJson(ParseJsonValue(text).value_or(JsonValue()));
    if (options_.primitives_as_string) return {.type = Type::kString};
    for (const Type type :
         {Type::kBoolean, Type::kLong, Type::kDouble, Type::kDate, Type::kTimestamp}) {
      if (cells == Cells::kQuoted && !IsTime(type)) continue;
      if (IsNumber(type) && !KeepsItsDigits(text)) continue;
      if ((type == Type::kLong && text.find_first_of(".,") != std::string_view::npos) ||
          (type == Type::kDate && text.contains(':')))
        continue;
      Fit fit = Fit::kWhole;
      // Loading then refuses the ambiguous value, and says which option settles it.
      if (parser_.Parse({.type = type}, text, fit) || fit == Fit::kAmbiguous) return {.type = type};
    }
    return {.type = Type::kString};
  }

 private:
  Field OfJson(const JsonValue& value) const {
    using enum JsonValue::Kind;
    if (value.kind == kNull) return {};
    if (value.kind < kArray)
      return OfText(value.text, value.kind == kString ? Cells::kQuoted : Cells::kJson);
    Field field{.type = value.kind == kArray ? Type::kArray : Type::kStruct};
    if (value.kind == kArray) field.children.push_back(Field::Of("element", Type::kVoid));
    for (const JsonValue& item : value.items) {
      Field part = OfJson(item);
      part.name = part.stored_name = item.key;
      if (value.kind == kArray) Widen(part, field.children[0]);
      if (value.kind == kObject) MergeFields({part}, field.children);
      if (field.children.size() > kMaxStructFields) return {.type = Type::kString};
    }
    return field;
  }

  const ReadOptions& options_;
  CellParser parser_;
};

bool IsNearlyAll(int64_t some, int64_t all) { return some * 5 >= all * 4; }

Tally TallyTexts(const arrow::StringArray& texts, const Guesser& guesser,
                 const std::function<std::string(int64_t)>& place) {
  Tally tally{.values = texts.length() - texts.null_count()};
  for (int64_t row = 0, others = 0;
       row < texts.length() && IsNearlyAll(tally.values - others, tally.values); ++row) {
    if (texts.IsNull(row)) continue;
    const std::string_view text = Trim(texts.GetView(row));
    const Type type = guesser.OfText(text, Cells::kUntyped).type;
    if (type == Type::kVoid) continue;
    // Digits that are text on purpose, as a postcode's are, draw no warning.
    const bool is_number =
        IsNumber(type) || text.find_first_not_of("+0123456789") == std::string_view::npos;
    const bool has_groups =
        text.contains(',') && text.find_first_not_of("+-0123456789,.") == std::string_view::npos;
    tally.numbers.values += is_number || has_groups ? 1 : 0;
    tally.times.values += IsTime(type) ? 1 : 0;
    others += is_number || has_groups || IsTime(type) ? 0 : 1;
    if (!is_number && tally.numbers.first_misfit.empty()) tally.numbers.first_misfit = place(row);
    if (!IsTime(type) && tally.times.first_misfit.empty()) tally.times.first_misfit = place(row);
  }
  return tally;
}

}  // namespace

Field InferField(const Column& column, const Piece& piece, const ReadOptions& options) {
  if (const Field* hint = FindField(options.hints, column.name)) return *hint;
  if (column.cells == Cells::kTyped)
    return FromArrowField(*arrow::field(column.name, column.values->type()));
  Field field = Field::Of(column.name, options.infer_types ? Type::kVoid : Type::kString);
  const auto& texts = static_cast<const arrow::StringArray&>(*column.values);
  const Guesser guesser(options, piece.allows_decimal_comma);
  for (int64_t row = 0; row < texts.length() && field.type != Type::kString; ++row) {
    if (texts.IsValid(row)) Widen(guesser.OfText(texts.GetView(row), column.cells), field);
  }
  return field;
}

void Tally::Add(const Tally& more) {
  values += more.values;
  for (const auto kind : {&Tally::numbers, &Tally::times}) {
    (this->*kind).values += (more.*kind).values;
    if ((this->*kind).first_misfit.empty()) (this->*kind).first_misfit = (more.*kind).first_misfit;
  }
}

std::optional<std::string> Tally::Explain() const {
  const bool of_times = times.values > numbers.values;
  const Kind& most = of_times ? times : numbers;
  if (most.first_misfit.empty() || !IsNearlyAll(most.values, values)) return std::nullopt;
  return Format("though {} of its first {} look like {}. The first that did not fit: {}",
                most.values, Count(values, "value"), of_times ? "times" : "numbers",
                most.first_misfit);
}

Tallies TallyColumns(const Schema& fields, const Piece& piece, const Location& file,
                     const ReadOptions& options) {
  Tallies tallies;
  if (!options.infer_types || options.primitives_as_string) return tallies;
  const Guesser guesser(options, piece.allows_decimal_comma);
  for (const Column& column : piece.columns) {
    const Field* field = FindField(fields, column.name);
    if (field == nullptr || column.cells == Cells::kTyped ||
        FindField(options.hints, column.name) != nullptr)
      continue;
    const auto& texts = static_cast<const arrow::StringArray&>(*column.values);
    const int64_t values = texts.length() - texts.null_count();
    tallies[Lower(column.name)] =
        field->type == Type::kString
            ? TallyTexts(texts, guesser,
                         [&](int64_t row) { return Format("{} of {}", piece.place(row), file); })
            : Tally{
                  values, {IsNumber(field->type) ? values : 0}, {IsTime(field->type) ? values : 0}};
  }
  return tallies;
}

void MergeFields(const Schema& more, Schema& columns) {
  for (const Field& field : more) {
    if (const Field* known = FindField(columns, field.name)) {
      Widen(field, columns[known - columns.data()]);
    } else {
      columns.push_back(field);
    }
  }
}

void SettleTypes(Schema& columns) {
  for (Field& field : columns) {
    if (field.type == Type::kVoid || (field.type == Type::kStruct && field.children.empty()))
      field.type = Type::kString;
    SettleTypes(field.children);
  }
}

}  // namespace lakesweep::ingest
