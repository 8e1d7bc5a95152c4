#include "base/arrow_json.h"

#include <cmath>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <arrow/util/base64.h>
#include <arrow/util/decimal.h>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "base/time.h"

namespace lakesweep {
namespace {

using TypeId = arrow::Type;

template <typename Builder, typename Value = Builder::value_type>
void AppendAs(arrow::ArrayBuilder& builder, const Json& value) {
  Check(static_cast<Builder&>(builder).Append(value.get<Value>()));
}

void AppendValue(arrow::ArrayBuilder& builder, const arrow::DataType& type, const Json& value);

void AppendMember(arrow::ArrayBuilder& builder, const arrow::Field& field, const Json& object) {
  static const Json kNull;
  const auto member = object.find(field.name());
  AppendValue(builder, *field.type(), member == object.end() ? kNull : *member);
}

void AppendValue(arrow::ArrayBuilder& builder, const arrow::DataType& type, const Json& value) {
  if (value.is_null()) return Check(builder.AppendNull());
  switch (type.id()) {
    case TypeId::BOOL:
      return AppendAs<arrow::BooleanBuilder, bool>(builder, value);
    case TypeId::INT8:
      return AppendAs<arrow::Int8Builder>(builder, value);
    case TypeId::INT16:
      return AppendAs<arrow::Int16Builder>(builder, value);
    case TypeId::INT32:
      return AppendAs<arrow::Int32Builder>(builder, value);
    case TypeId::INT64:
      return AppendAs<arrow::Int64Builder>(builder, value);
    case TypeId::FLOAT:
      return AppendAs<arrow::FloatBuilder>(builder, value);
    case TypeId::DOUBLE:
      return AppendAs<arrow::DoubleBuilder>(builder, value);
    case TypeId::DATE32:
      return AppendAs<arrow::Date32Builder>(builder, value);
    case TypeId::TIMESTAMP:
      return AppendAs<arrow::TimestampBuilder>(builder, value);
    case TypeId::STRING:
    case TypeId::BINARY:
      return AppendAs<arrow::BinaryBuilder, std::string_view>(builder, value);
    case TypeId::DECIMAL128:
      return Check(static_cast<arrow::Decimal128Builder&>(builder).Append(
          Unwrap(arrow::Decimal128::FromString(value.get<std::string>()))));
    case TypeId::STRUCT:
      Check(static_cast<arrow::StructBuilder&>(builder).Append());
      for (int i = 0; i < type.num_fields(); ++i) {
        AppendMember(*builder.child(i), *type.field(i), value);
      }
      return;
    case TypeId::LIST: {
      auto& list = static_cast<arrow::ListBuilder&>(builder);
      Check(list.Append());
      for (const Json& item : value) {
        AppendValue(*list.value_builder(), *type.field(0)->type(), item);
      }
      return;
    }
    case TypeId::MAP: {
      auto& map = static_cast<arrow::MapBuilder&>(builder);
      const auto& map_type = static_cast<const arrow::MapType&>(type);
      Check(map.Append());
      for (const auto& [key, item] : value.items()) {
        AppendValue(*map.key_builder(), *map_type.key_type(), key);
        AppendValue(*map.item_builder(), *map_type.item_type(), item);
      }
      return;
    }
    default:
      throw Failed("INTERNAL_ERROR", "Cannot build a column of {}.", type.ToString());
  }
}

template <typename Array>
auto At(const arrow::Array& array, int64_t row) {
  return static_cast<const Array&>(array).GetView(row);
}

template <typename Float>
Json FloatToJson(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  // Through text, so that the float 0.1 does not show as 0.10000000149.
  return ParseNumber<double>(Format("{}", value)).value_or(value);
}

Json TimestampToJson(const arrow::Array& array, int64_t row) {
  const auto& type = static_cast<const arrow::TimestampType&>(*array.type());
  const int64_t value = At<arrow::TimestampArray>(array, row);
  Instant instant = FromMicros(type.unit() == arrow::TimeUnit::NANO ? value / 1000 : value);
  if (type.unit() == arrow::TimeUnit::MILLI) instant = FromMillis(value);
  if (type.unit() == arrow::TimeUnit::SECOND) instant = FromMillis(value * 1000);
  return FormatTime(instant) + (type.timezone().empty() ? "" : "Z");
}

Json MapToJson(const arrow::MapArray& map, int64_t row) {
  Json object = Json::object();
  for (int64_t i = map.value_offset(row); i < map.value_offset(row + 1); ++i) {
    const Json key = CellToJson(*map.keys(), i);
    object[JsonText(key)] = CellToJson(*map.items(), i);
  }
  return object;
}

}  // namespace

RowBuilder::RowBuilder(const arrow::FieldVector& columns)
    : builder_(Unwrap(arrow::RecordBatchBuilder::Make(arrow::schema(columns),
                                                      arrow::default_memory_pool(), 16))) {}

void RowBuilder::Append(const Json& row) {
  for (int i = 0; i < builder_->num_fields(); ++i) {
    AppendMember(*builder_->GetField(i), *builder_->schema()->field(i), row);
  }
}

std::shared_ptr<arrow::Table> RowBuilder::Finish() {
  return Unwrap(arrow::Table::FromRecordBatches({Unwrap(builder_->Flush())}));
}

std::shared_ptr<arrow::DataType> Timestamp() {
  return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
}
std::shared_ptr<arrow::DataType> TextMap() { return arrow::map(arrow::utf8(), arrow::utf8()); }

std::shared_ptr<arrow::Table> CountsRow(
    const std::vector<std::pair<std::string, int64_t>>& counts) {
  arrow::FieldVector columns;
  Json row;
  for (const auto& [name, count] : counts) {
    columns.push_back(arrow::field(name, arrow::int64()));
    row[name] = count;
  }
  RowBuilder rows(columns);
  rows.Append(row);
  return rows.Finish();
}

Json CellToJson(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return nullptr;
  switch (array.type_id()) {
    case TypeId::BOOL:
      return At<arrow::BooleanArray>(array, row);
    case TypeId::INT32:
      return At<arrow::Int32Array>(array, row);
    case TypeId::INT64:
      return At<arrow::Int64Array>(array, row);
    case TypeId::FLOAT:
      return FloatToJson(At<arrow::FloatArray>(array, row));
    case TypeId::DOUBLE:
      return FloatToJson(At<arrow::DoubleArray>(array, row));
    case TypeId::STRING:
      return At<arrow::StringArray>(array, row);
    case TypeId::BINARY:
      return arrow::util::base64_encode(At<arrow::BinaryArray>(array, row));
    case TypeId::TIMESTAMP:
      return TimestampToJson(array, row);
    case TypeId::MAP:
      return MapToJson(static_cast<const arrow::MapArray&>(array), row);
    case TypeId::STRUCT: {
      const auto& fields = static_cast<const arrow::StructArray&>(array);
      Json object = Json::object();
      for (int i = 0; i < fields.num_fields(); ++i) {
        object[array.type()->field(i)->name()] = CellToJson(*fields.field(i), row);
      }
      return object;
    }
    case TypeId::LIST: {
      const auto items = static_cast<const arrow::ListArray&>(array).value_slice(row);
      Json list = Json::array();
      for (int64_t i = 0; i < items->length(); ++i) list.push_back(CellToJson(*items, i));
      return list;
    }
    default: {
      const std::string text = Unwrap(array.GetScalar(row))->ToString();
      const bool numeric = arrow::is_integer(array.type_id()) || arrow::is_decimal(array.type_id());
      const auto whole = numeric ? ParseNumber<int64_t>(text) : std::nullopt;
      return whole ? Json(*whole) : Json(text);
    }
  }
}

Json RowsToJson(const arrow::Table& table) {
  Json rows = Json::array();
  for (const auto& next : arrow::TableBatchReader(table)) {
    const auto columns = Unwrap(Unwrap(next)->ToStructArray());
    for (int64_t row = 0; row < columns->length(); ++row) rows.push_back(CellToJson(*columns, row));
  }
  return rows;
}

}  // namespace lakesweep
