#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/decimal.h>

#include "base/arrow_status.h"
#include "datafile/avro/container.h"
#include "ingest/read/cells.h"
#include "ingest/read/text_stream.h"

namespace lakesweep::ingest {
namespace {

using avro::Datum;
using avro::Node;
using AvroKind = avro::Kind;

// For a union of int and long, or of float and double, the wider of the two.
const Node& Plain(const Node& declared) {
  std::map<AvroKind, const Node*> kinds;
  for (const Node::Member& branch : declared.members) {
    if (declared.kind == AvroKind::kUnion && branch.type->kind != AvroKind::kNull)
      kinds[branch.type->logical_type.empty() ? branch.type->kind : AvroKind::kUnion] = branch.type;
  }
  for (const auto& [narrow, wide] : {std::pair(AvroKind::kInt, AvroKind::kLong),
                                     std::pair(AvroKind::kFloat, AvroKind::kDouble)}) {
    if (kinds.size() == 2 && kinds.contains(narrow) && kinds.contains(wide)) return *kinds[wide];
  }
  return declared.WithoutNull();
}

// As Spark maps them. A union of several types is a struct with a `member` for each.
Field FieldOf(const std::string& name, const Node& declared) {
  const Node& type = Plain(declared);
  const std::string& logical = type.logical_type;
  Field field = Field::Of(name, Type::kStruct);
  switch (type.kind) {
    case AvroKind::kNull:
      return Field::Of(name, Type::kVoid);
    case AvroKind::kBoolean:
      return Field::Of(name, Type::kBoolean);
    case AvroKind::kInt:
      return Field::Of(name, logical == "date" ? Type::kDate : Type::kInt);
    case AvroKind::kLong:
      if (logical.starts_with("timestamp-")) return Field::Of(name, Type::kTimestamp);
      return Field::Of(name,
                       logical.starts_with("local-timestamp-") ? Type::kTimestampNtz : Type::kLong);
    case AvroKind::kFloat:
      return Field::Of(name, Type::kFloat);
    case AvroKind::kDouble:
      return Field::Of(name, Type::kDouble);
    case AvroKind::kString:
    case AvroKind::kEnum:
      return Field::Of(name, Type::kString);
    case AvroKind::kBytes:
    case AvroKind::kFixed:
      if (logical != "decimal") return Field::Of(name, Type::kBinary);
      if (!ParseSimpleType(Format("decimal({},{})", type.precision, type.scale)))
        throw BadFile("Column {} is a decimal of more than 38 digits.", name);
      return {.name = name,
              .stored_name = name,
              .type = Type::kDecimal,
              .precision = type.precision,
              .scale = type.scale};
    case AvroKind::kMap:
      field.children.push_back(Field::Of("key", Type::kString));
      [[fallthrough]];
    case AvroKind::kArray:
      field.type = type.kind == AvroKind::kMap ? Type::kMap : Type::kArray;
      field.children.push_back(FieldOf("element", *type.members[0].type));
      return field;
    default:
      for (const Node::Member& member : type.members) {
        if (type.kind == AvroKind::kUnion && member.type->kind == AvroKind::kNull) continue;
        field.children.push_back(FieldOf(
            type.kind == AvroKind::kUnion ? Format("member{}", field.children.size()) : member.name,
            *member.type));
      }
      return field;
  }
}

Value ValueOf(const Node& type, const Field& field, const Datum& datum) {
  if (type.kind == AvroKind::kEnum) return type.symbols.at(datum.number());
  if (const auto* real = std::get_if<double>(&datum.value)) return *real;
  if (field.type == Type::kDecimal) {
    if (const auto unscaled = UnscaledFromBigEndian(datum.text())) return *unscaled;
    throw BadFile("A value of {} is not a decimal.", field.name);
  }
  if (const auto* text = std::get_if<std::string>(&datum.value)) return *text;
  if (field.type != Type::kTimestamp && field.type != Type::kTimestampNtz) return datum.number();
  if (type.logical_type.ends_with("millis")) return ToMicros(FromMillis(datum.number()));
  return type.logical_type.ends_with("nanos") ? datum.number() / 1000 : datum.number();
}

void AppendDatum(const Node& declared, const Field& field, const Datum& datum,
                 arrow::ArrayBuilder& out) {
  const Node& type = Plain(declared);
  if (datum.is_null()) return Check(out.AppendNull());
  if (field.type == Type::kArray) {
    auto& list = static_cast<arrow::ListBuilder&>(out);
    Check(list.Append());
    for (const Datum& item : datum.items())
      AppendDatum(*type.members[0].type, field.children[0], item, *list.value_builder());
  } else if (field.type == Type::kMap) {
    auto& map = static_cast<arrow::MapBuilder&>(out);
    Check(map.Append());
    for (size_t i = 0; i < datum.items().size(); i += 2) {
      AppendValue(field.children[0], datum.items()[i].text(), *map.key_builder());
      AppendDatum(*type.members[0].type, field.children[1], datum.items()[i + 1],
                  *map.item_builder());
    }
  } else if (field.type == Type::kStruct) {
    Check(static_cast<arrow::StructBuilder&>(out).Append());
    const bool is_union = type.kind == AvroKind::kUnion;
    const Datum none;
    for (int i = 0, child = 0; i < std::ssize(type.members); ++i) {
      if (is_union && type.members[i].type->kind == AvroKind::kNull) continue;
      const Datum& branch = i == datum.branch ? datum : none;
      AppendDatum(*type.members[i].type, field.children[child],
                  is_union ? branch : datum.items()[i], *out.child(child));
      ++child;
    }
  } else {
    AppendValue(field, ValueOf(type, field, datum), out);
  }
}

class AvroReader final : public FileReader {
 public:
  explicit AvroReader(const SourceFile& source)
      : file_([bytes = OpenBytes(source)](int64_t length) { return ReadSome(*bytes, length); }),
        row_(FieldOf("value", file_.type())) {}

  Decoder Next() override {
    constexpr size_t kMostRecords = 4096;
    constexpr size_t kMostBytes = 2 << 20;
    std::vector<Datum> records;
    for (size_t bytes = 0; records.size() < kMostRecords && bytes < kMostBytes && FindRecord();
         --block_.records) {
      bytes += in_.rest().size();
      records.push_back(in_.Read(file_.type()));
      bytes -= in_.rest().size();
    }
    if (records.empty()) return nullptr;
    const int64_t first = std::exchange(rows_, rows_ + std::ssize(records));
    return [this, first, records = std::move(records)] {
      const auto builder = Unwrap(arrow::MakeBuilder(ToArrowType(row_)));
      for (const Datum& record : records) AppendDatum(file_.type(), row_, record, *builder);
      const auto rows = Unwrap(builder->Finish());
      if (!rows->ValidateFull().ok())
        throw BadFile("A value from record {} on is not valid for its type.", first + 1);
      Piece piece{{{row_.name, rows}}, rows->length(), RecordsFrom(first)};
      if (file_.type().WithoutNull().kind != AvroKind::kRecord) return piece;
      piece.columns.clear();
      for (int i = 0; i < rows->num_fields(); ++i) {
        piece.columns.push_back(
            {row_.children[i].name, static_cast<arrow::StructArray&>(*rows).field(i)});
      }
      return piece;
    };
  }

 private:
  bool FindRecord() {
    while (block_.records == 0) {
      if (!in_.rest().empty())
        throw BadFile("The Avro block with record {} is longer than its records.", rows_ + 1);
      auto next = file_.ReadEncodedBlock();
      if (!next) return false;
      block_ = *std::move(next);
      in_ = avro::Decoder(block_.bytes);
    }
    return true;
  }

  avro::FileReader file_;
  avro::FileReader::Block block_;
  avro::Decoder in_{""};
  Field row_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> OpenAvro(const SourceFile& file) {
  return std::make_unique<AvroReader>(file);
}

}  // namespace lakesweep::ingest
