#include "iceberg/metadata/partition_type.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "datafile/avro/resolver.h"
#include "iceberg/metadata/manifest.h"

namespace lakesweep::iceberg {
namespace {

using avro::Datum;

bool IsVoid(const PartitionField& field) { return field.transform == "void"; }

bool IsInMillis(const avro::Node& type) {
  return type.kind == avro::Kind::kLong && type.logical_type.ends_with("timestamp-millis");
}

bool CanStore(avro::Kind kind, const PartitionField& field) {
  using enum avro::Kind;
  const bool is_number = kind == kBoolean || kind == kInt || kind == kLong;
  const bool is_real = kind == kFloat || kind == kDouble;
  const bool is_text = kind == kBytes || kind == kString || kind == kFixed;
  if (kind == kNull) return true;
  if (IsVoid(field) || field.was_retyped || !field.result || !field.result->native_type.empty())
    return is_number || is_real || is_text;
  const Type type = field.result->type;
  if (type == Type::kFloat || type == Type::kDouble) return is_real;
  return type == Type::kDecimal || type == Type::kString || type == Type::kBinary ? is_text
                                                                                  : is_number;
}

Json TimestampType(std::string_view logical, const PartitionField& field) {
  return {{"type", "long"},
          {"logicalType", logical},
          {"adjust-to-utc", field.result && field.result->type == Type::kTimestamp}};
}

// Null for a type whose values we do not make.
Json AvroTypeOf(const PartitionField& field) {
  const Type type = field.result ? field.result->type : Type::kVoid;
  if (type == Type::kDate) return {{"type", "int"}, {"logicalType", "date"}};
  if (IsTime(type)) return TimestampType("timestamp-micros", field);
  if (type == Type::kLong) return "long";
  if (type == Type::kInt || type == Type::kString || type == Type::kBoolean)
    return TypeName(*field.result);
  return nullptr;
}

Json AvroTypeLike(const avro::Node& stored, const PartitionField& field) {
  if (stored.logical_type.contains("timestamp-") && stored.kind == avro::Kind::kLong) {
    return TimestampType(
        stored.logical_type.ends_with("nanos") ? "timestamp-nanos" : "timestamp-micros", field);
  }
  Json type = {{"type", avro::NameOf(stored.kind)}};
  if (stored.kind == avro::Kind::kFixed)
    type.update({{"name", Format("fixed_{}", field.id)}, {"size", stored.size}});
  if (!stored.logical_type.empty()) type["logicalType"] = stored.logical_type;
  if (stored.logical_type == "decimal")
    type.update({{"precision", stored.precision}, {"scale", stored.scale}});
  return type.size() == 1 ? type["type"] : type;
}

// A null among `types` is for a field that never has a value.
Json PartitionRecord(const PartitionSpec& spec, const std::vector<Json>& types) {
  Json fields = Json::array();
  for (const auto& [field, type] : std::views::zip(spec, types)) {
    // Avro allows few characters in a name. Readers go by the id, and Java's by this other name
    // too.
    const bool is_plain = !field.name.empty() && !IsDigit(field.name[0]) &&
                          std::ranges::all_of(field.name, [](unsigned char c) {
                            return std::isalnum(c) != 0 || c == '_';
                          });
    fields.push_back({{"name", is_plain ? field.name : Format("_{}", field.id)},
                      {"type", Json::array({"null", type.is_null() ? Json("int") : type})},
                      {"default", nullptr},
                      {"field-id", field.id}});
    if (!is_plain) fields.back()["iceberg-field-name"] = field.name;
  }
  return {{"type", "record"}, {"name", "r102"}, {"fields", std::move(fields)}};
}

}  // namespace

Json NewPartitionType(const PartitionSpec& spec) {
  std::vector<Json> types;
  for (const PartitionField& field : spec) {
    if (!types.emplace_back(AvroTypeOf(field)).is_null() || IsVoid(field)) continue;
    throw Refused("ICEBERG_UNSUPPORTED_FEATURE",
                  "lakesweep cannot add rows to a table with the partition field {}, for its type.",
                  field.name);
  }
  return PartitionRecord(spec, types);
}

StoredPartition::StoredPartition(const avro::Node* type, const PartitionSpec& spec) : spec_(spec) {
  const avro::Node none;
  const avro::Node& record = type != nullptr && type->kind == avro::Kind::kRecord ? *type : none;
  std::vector<std::optional<size_t>> places;
  for (const PartitionField& field : spec)
    places.push_back(avro::FindMember(record, field.id, field.name));
  for (size_t i = 0; i < spec.size(); ++i) {
    // A name that Avro does not allow is spelled in many ways, which leaves only the position.
    if (!places[i] && record.members.size() == spec.size() && !std::ranges::contains(places, i))
      places[i] = i;
    const avro::Node* stored =
        places[i] ? &record.members[*places[i]].type->WithoutNull() : nullptr;
    // To take a missing value for NULL would misjudge every row of the file.
    if (stored == nullptr
            ? !IsVoid(spec[i])
            : !CanStore(stored->kind, spec[i]) || std::ranges::count(places, places[i]) > 1) {
      throw Damaged("CORRUPT_FILE", "Its partition field {} is missing or of the wrong type.",
                    spec[i].name);
    }
    sources_.push_back({places[i].value_or(0), stored});
  }
}

Datum StoredPartition::Arrange(Datum stored) const {
  Datum::Items values(sources_.size());
  if (stored.is_null() && !std::ranges::all_of(spec_, IsVoid))
    throw Damaged("CORRUPT_FILE", "An entry lacks its partition.");
  for (size_t i = 0; i < sources_.size() && !stored.is_null(); ++i) {
    const auto [place, type] = sources_[i];
    if (type == nullptr) continue;
    values[i] = std::move(std::get<Datum::Items>(stored.value)[place]);
    auto* number = std::get_if<int64_t>(&values[i].value);
    if (number != nullptr && IsInMillis(*type) && __builtin_mul_overflow(*number, 1000, number))
      throw Damaged("CORRUPT_FILE", "A time in an entry's partition is out of range.");
  }
  return {std::move(values)};
}

Json StoredPartition::ArrangedType() const {
  std::vector<Json> types;
  for (const auto& [field, source] : std::views::zip(spec_, sources_)) {
    const bool has_values = source.type != nullptr && source.type->kind != avro::Kind::kNull;
    types.push_back(has_values ? AvroTypeLike(*source.type, field) : AvroTypeOf(field));
  }
  return PartitionRecord(spec_, types);
}

void StoredPartition::AppendKey(const Datum& arranged, std::string& key) const {
  for (const auto& [field, value] : std::views::zip(spec_, arranged.items())) {
    key += static_cast<char>(value.value.index());
    if (const auto* number = std::get_if<int64_t>(&value.value)) avro::EncodeLong(*number, key);
    if (const auto* real = std::get_if<double>(&value.value))
      avro::EncodeBytes(Format("{}", *real), key);
    if (const auto* text = std::get_if<std::string>(&value.value)) {
      std::string bytes = *text;
      if (field.result && field.result->type == Type::kDecimal) TrimDecimal(bytes);
      avro::EncodeBytes(bytes, key);
    }
  }
}

}  // namespace lakesweep::iceberg
