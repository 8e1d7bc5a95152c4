#include "ingest/read/cells.h"

#include <algorithm>
#include <cmath>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/util/decimal.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "ingest/read/json_value.h"
#include "ingest/read/time_patterns.h"

namespace lakesweep::ingest {
namespace {

arrow::Decimal128 ToDecimal(const Value& value) {
  return ToArrowDecimal(std::get<Unscaled>(value));
}

template <typename Builder, typename Held = int64_t>
void AppendAs(const Value& value, arrow::ArrayBuilder& out) {
  Check(static_cast<Builder&>(out).Append(static_cast<Builder::value_type>(std::get<Held>(value))));
}

template <typename Number>
std::optional<Number> ParseShortInteger(std::string_view text) {
  if (text.empty() || text.size() > std::numeric_limits<Number>::digits10)
    return ParseNumber<Number>(text);
  uint64_t number = 0;
  bool is_plain = true;
  for (const char c : text) {
    const auto digit = static_cast<uint8_t>(c - '0');
    is_plain = is_plain && digit < 10;
    number = (10 * number) + digit;
  }
  return is_plain ? static_cast<Number>(number) : ParseNumber<Number>(text);
}

template <typename Stored, typename Parse>
std::shared_ptr<arrow::Array> ParseAll(const Field& field, const arrow::StringArray& texts,
                                       const Parse& parse) {
  std::shared_ptr<arrow::Buffer> buffer =
      Unwrap(arrow::AllocateBuffer(texts.length() * static_cast<int64_t>(sizeof(Stored))));
  auto* values = buffer->mutable_data_as<Stored>();
  for (int64_t row = 0; row < texts.length(); ++row) {
    const std::optional<Stored> value = texts.IsNull(row) ? Stored{} : parse(texts.GetView(row));
    if (!value) return nullptr;
    values[row] = *value;
  }
  return arrow::MakeArray(arrow::ArrayData::Make(ToArrowType(field), texts.length(),
                                                 {texts.null_bitmap(), std::move(buffer)},
                                                 texts.null_count()));
}

}  // namespace

std::shared_ptr<arrow::Array> CellParser::ParsePlain(const Field& field,
                                                     const arrow::StringArray& texts) const {
  if (texts.offset() != 0 || spelling_.decimal_separator == ',') return nullptr;
  if (field.type == Type::kInt)
    return ParseAll<int32_t>(field, texts,
                             [](auto text) { return ParseShortInteger<int32_t>(text); });
  if (field.type == Type::kLong)
    return ParseAll<int64_t>(field, texts,
                             [](auto text) { return ParseShortInteger<int64_t>(text); });
  if (field.type == Type::kDouble) {
    return ParseAll<double>(field, texts, [&](std::string_view text) {
      const bool is_special = text == spelling_.nan || text == spelling_.infinity ||
                              text == spelling_.negative_infinity;
      return is_special ? std::nullopt : ParseNumber<double>(text);
    });
  }
  if (field.type != Type::kTimestamp || spelling_.timestamp_format || spelling_.date_format)
    return nullptr;
  return ParseAll<int64_t>(field, texts, [&](std::string_view text) {
    return ParseTime(text).transform([&](const WrittenTime& time) {
      return ToMicros(time.offset ? time.instant() : spelling_.zone.LatestInstantOf(time.reading));
    });
  });
}

void AppendValue(const Field& field, const Value& value, arrow::ArrayBuilder& out) {
  switch (field.type) {
    case Type::kBoolean:
      return AppendAs<arrow::BooleanBuilder>(value, out);
    case Type::kByte:
      return AppendAs<arrow::Int8Builder>(value, out);
    case Type::kShort:
      return AppendAs<arrow::Int16Builder>(value, out);
    case Type::kInt:
      return AppendAs<arrow::Int32Builder>(value, out);
    case Type::kLong:
      return AppendAs<arrow::Int64Builder>(value, out);
    case Type::kFloat:
      return AppendAs<arrow::FloatBuilder, double>(value, out);
    case Type::kDouble:
      return AppendAs<arrow::DoubleBuilder, double>(value, out);
    case Type::kDate:
      return AppendAs<arrow::Date32Builder>(value, out);
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return AppendAs<arrow::TimestampBuilder>(value, out);
    case Type::kDecimal:
      return Check(static_cast<arrow::Decimal128Builder&>(out).Append(ToDecimal(value)));
    default:
      return Check(static_cast<arrow::BinaryBuilder&>(out).Append(std::get<std::string>(value)));
  }
}

std::optional<Value> CellParser::ParseTimeCell(Type type, std::string_view text, Fit& fit) const {
  const auto& own_format = type == Type::kTimestampNtz && spelling_.timestamp_ntz_format
                               ? spelling_.timestamp_ntz_format
                               : spelling_.timestamp_format;
  std::optional<WrittenTime> time;
  if (own_format && type != Type::kDate) time = MatchTime(*own_format, text);
  if (!time && spelling_.date_format) time = MatchTime(*spelling_.date_format, text);
  if (!time && (spelling_.date_format || own_format)) {
    // A guess could take the order that the format rules out.
    time = ParseTime(text);
  } else if (!time) {
    const GuessedTime guess = GuessTime(text);
    if (guess.is_ambiguous) fit = Fit::kAmbiguous;
    time = guess.time;
  }
  if (!time) return std::nullopt;
  if (type == Type::kTimestamp)
    return ToMicros(time->offset ? time->instant() : spelling_.zone.LatestInstantOf(time->reading));
  const int64_t micros = ToMicros(time->reading);
  if (time->instant() != time->reading || (type == Type::kDate && micros % kMicrosPerDay != 0))
    return std::nullopt;
  return type == Type::kDate ? micros / kMicrosPerDay : micros;
}

std::optional<Value> CellParser::ParseNumberCell(const Field& field, std::string_view text,
                                                 Fit& fit) const {
  const bool is_real = field.type == Type::kFloat || field.type == Type::kDouble;
  if (is_real && text == spelling_.nan) return std::nan("");
  if (is_real && (text == spelling_.infinity || text == spelling_.negative_infinity))
    return text == spelling_.infinity ? HUGE_VAL : -HUGE_VAL;
  if (text.starts_with('+')) text.remove_prefix(1);
  std::string digits(text);
  if (spelling_.decimal_separator == ',') {
    if (digits.contains('.')) return std::nullopt;
    std::ranges::replace(digits, ',', '.');
  } else if (const size_t comma = digits.find(','); comma != std::string::npos) {
    digits[comma] = '.';
    if (spelling_.decimal_separator || !allows_decimal_comma_ || !ParseNumber<double>(digits))
      return std::nullopt;
    // 1,234 is a thousand and more to some, and a little over one to others.
    const size_t first = digits.starts_with('-') ? 1 : 0;
    if (digits.size() - comma == 4 && comma - first <= 3 && digits[first] != '0') {
      fit = Fit::kAmbiguous;
      return std::nullopt;
    }
  }
  // pandas writes whole numbers so when a column has gaps.
  if (const size_t point = digits.find('.');
      IsInteger(field.type) && point != std::string::npos && digits.substr(point) == ".0") {
    digits.resize(point);
  }
  auto value = ParseValue(field, digits);
  if (value && field.type == Type::kDecimal && !ToDecimal(*value).FitsInPrecision(field.precision))
    return std::nullopt;
  return value;
}

std::optional<Value> CellParser::Parse(const Field& field, std::string_view text, Fit& fit) const {
  if (field.type == Type::kString || field.type == Type::kBinary) return std::string(text);
  text = Trim(text);
  fit = text.empty() ? Fit::kWhole : Fit::kMismatch;
  if (text.empty() || field.type >= Type::kVoid) return std::nullopt;
  if (field.type == Type::kBoolean) return ParseValue(field, text);
  return IsTime(field.type) ? ParseTimeCell(field.type, text, fit)
                            : ParseNumberCell(field, text, fit);
}

Fit CellParser::Append(const Field& field, std::string_view text, arrow::ArrayBuilder& out) const {
  Fit fit = Fit::kMismatch;
  if (field.type >= Type::kStruct) {
    if (const auto value = ParseJsonValue(text)) return AppendJson(field, *value, out);
  } else if (const auto value = Parse(field, text, fit)) {
    AppendValue(field, *value, out);
    return Fit::kWhole;
  }
  Check(out.AppendNull());
  return fit;
}

Fit CellParser::AppendJson(const Field& field, const JsonValue& value,
                           arrow::ArrayBuilder& out) const {
  using enum JsonValue::Kind;
  if (value.kind != kNull && field.type < Type::kStruct) return Append(field, value.text, out);
  if (value.kind != (field.type == Type::kArray ? kArray : kObject)) {
    Check(out.AppendNull());
    return value.kind == kNull ? Fit::kWhole : Fit::kMismatch;
  }
  Fit fit = Fit::kWhole;
  if (field.type == Type::kArray) {
    auto& list = static_cast<arrow::ListBuilder&>(out);
    Check(list.Append());
    for (const JsonValue& item : value.items)
      fit = std::max(fit, AppendJson(field.children[0], item, *list.value_builder()));
  } else if (field.type == Type::kMap) {
    auto& map = static_cast<arrow::MapBuilder&>(out);
    Check(map.Append());
    for (const JsonValue& item : value.items) {
      Fit ignored{};
      const auto key = Parse(field.children[0], item.key, ignored);
      if (key) AppendValue(field.children[0], *key, *map.key_builder());
      fit = std::max(
          fit, key ? AppendJson(field.children[1], item, *map.item_builder()) : Fit::kMismatch);
    }
  } else {
    Check(static_cast<arrow::StructBuilder&>(out).Append());
    const JsonValue none;
    std::vector<const JsonValue*> members(field.children.size(), &none);
    for (const JsonValue& item : value.items) {
      const Field* member = FindField(field.children, item.key);
      const bool has_place = member != nullptr && members[member - field.children.data()] == &none;
      if (has_place) members[member - field.children.data()] = &item;
      if (!has_place && item.kind != kNull) fit = Fit::kHasOtherKeys;
    }
    for (int i = 0; i < std::ssize(members); ++i)
      fit = std::max(fit, AppendJson(field.children[i], *members[i], *out.child(i)));
  }
  return fit;
}

}  // namespace lakesweep::ingest
