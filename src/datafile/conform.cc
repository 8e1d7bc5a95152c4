#include "datafile/conform.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/arrow_status.h"
#include "base/text.h"

namespace lakesweep {
namespace {

constexpr std::string_view kFieldIdKey = "PARQUET:field_id";

Error Mismatch(const Field& field, const arrow::Array& stored) {
  return Failed("DATATYPE_MISMATCH", "Column {} is stored as {}, which cannot be read as {}.",
                field.name, stored.type()->ToString(), TypeName(field));
}

// A bare number has no known unit, so it is never taken for a time.
bool CanHold(Type type, arrow::Type::type stored) {
  switch (type) {
    case Type::kTimestampNtz:
      return stored == arrow::Type::TIMESTAMP || stored == arrow::Type::DATE32;
    case Type::kTimestamp:
      return stored == arrow::Type::TIMESTAMP;
    case Type::kString:
    case Type::kBinary:
      return arrow::is_binary_like(stored) || stored == arrow::Type::FIXED_SIZE_BINARY ||
             (type == Type::kString && stored == arrow::Type::TIME64);
    default:
      return type >= Type::kByte && type <= Type::kDecimal &&
             (arrow::is_numeric(stored) || arrow::is_decimal(stored));
  }
}

std::shared_ptr<arrow::Array> ConformLeaf(const Field& field,
                                          const std::shared_ptr<arrow::Array>& stored) {
  const auto type = ToArrowType(field);
  if (stored->type()->Equals(type)) return stored;
  if (!CanHold(field.type, stored->type_id())) throw Mismatch(field, *stored);
  auto options = arrow::compute::CastOptions::Safe();
  options.allow_time_truncate = true;
  // Arrow's own message would quote the value.
  auto cast = arrow::compute::Cast(*stored, type, options);
  if (!cast.ok()) throw Mismatch(field, *stored);
  return *std::move(cast);
}

arrow::ArrayDataVector ConformMembers(const FileLayout& layout, std::span<const Field> members,
                                      const arrow::ArrayData& stored) {
  arrow::ArrayDataVector children;
  for (const Field& member : members) {
    const auto index = FindStored(layout, member, stored.type->fields());
    const auto child = index ? Conform(layout, member, arrow::MakeArray(stored.child_data[*index]))
                             : FillAbsent(layout, member, stored.offset + stored.length);
    children.push_back(child->data());
  }
  return children;
}

// Arrow makes the members of a NULL struct NULL too, and then refuses those that may not be.
std::shared_ptr<arrow::ArrayData> WithRequiredMembers(const Field& field,
                                                      const arrow::ArrayData& nulls) {
  auto data = nulls.Copy();
  if (field.type != Type::kStruct) return data;
  for (auto&& [member, child] : std::views::zip(field.children, data->child_data)) {
    child = WithRequiredMembers(member, *child);
    if (member.nullable) continue;
    child->buffers.at(0) = nullptr;
    child->SetNullCount(0);
  }
  return data;
}

}  // namespace

std::optional<int> StoredId(const arrow::Field& stored) {
  const int index = stored.metadata() ? stored.metadata()->FindKey(kFieldIdKey) : -1;
  if (index < 0) return std::nullopt;
  return ParseNumber<int>(stored.metadata()->value(index));
}

std::optional<int> FindStored(const FileLayout& layout, const Field& field,
                              const arrow::FieldVector& stored) {
  const auto find = [&](auto matches) -> std::optional<int> {
    const auto found = std::ranges::find_if(stored, [&](const auto& f) { return matches(*f); });
    if (found == stored.end()) return std::nullopt;
    return static_cast<int>(found - stored.begin());
  };
  const bool by_id = layout.match_by_id && field.id;
  if (by_id) {
    if (auto index = find([&](auto& f) { return StoredId(f) == field.id; })) return index;
  }
  // A stored field without an id is still known by its name, so that it never counts as dropped.
  const auto eligible = [&](const arrow::Field& f) { return !by_id || !StoredId(f); };
  return find([&](auto& f) { return f.name() == field.stored_name && eligible(f); }).or_else([&] {
    return find(
        [&](auto& f) { return EqualsIgnoreCase(f.name(), field.stored_name) && eligible(f); });
  });
}

std::shared_ptr<arrow::Array> Conform(const FileLayout& layout, const Field& field,
                                      const std::shared_ptr<arrow::Array>& stored) {
  if (stored->type_id() == arrow::Type::NA || field.type == Type::kVoid) {
    return RepeatValue(field, std::nullopt, stored->length());
  }
  if (field.type < Type::kVariant) return ConformLeaf(field, stored);

  const auto data = stored->data()->Copy();
  const auto type = ToArrowType(field);
  if (stored->type_id() != type->id()) throw Mismatch(field, *stored);
  const auto conform_child = [&](size_t index, std::shared_ptr<arrow::ArrayData>& child) {
    child = Conform(layout, field.children.at(index), arrow::MakeArray(child))->data();
  };
  if (field.type == Type::kArray) {
    conform_child(0, data->child_data.at(0));
  } else if (field.type == Type::kMap) {
    auto& entries = data->child_data.at(0);
    entries = entries->Copy();
    entries->type = type->field(0)->type();
    conform_child(0, entries->child_data.at(0));
    conform_child(1, entries->child_data.at(1));
  } else if (field.type == Type::kStruct) {
    data->child_data = ConformMembers(layout, field.children, *data);
  } else if (data->child_data.size() == 2 && stored->type()->field(1)->name() != "typed_value") {
    const Schema parts = {Field::Of("metadata", Type::kBinary), Field::Of("value", Type::kBinary)};
    data->child_data = ConformMembers(layout, parts, *data);
  } else {
    throw Refused("UNSUPPORTED_DATATYPE",
                  "Column {} is a shredded variant, which can be copied but not queried.",
                  field.name);
  }
  data->type = type;
  return arrow::MakeArray(data);
}

bool HasDefault(const FileLayout& layout, const Field& field) {
  return field.id && layout.defaults.contains(*field.id);
}

std::shared_ptr<arrow::Array> FillAbsent(const FileLayout& layout, const Field& field,
                                         int64_t count) {
  if (!HasDefault(layout, field))
    return arrow::MakeArray(
        WithRequiredMembers(field, *RepeatValue(field, std::nullopt, count)->data()));
  const std::optional<Value>& value = layout.defaults.at(*field.id);
  if (!value) {
    throw Refused("ICEBERG_UNSUPPORTED_FEATURE",
                  "It lacks the column {}, whose initial-default lakesweep cannot fill in.",
                  field.name);
  }
  if (field.type != Type::kStruct) return RepeatValue(field, value, count);
  arrow::ArrayVector members;
  members.reserve(field.children.size());
  for (const Field& member : field.children) members.push_back(FillAbsent(layout, member, count));
  return std::make_shared<arrow::StructArray>(ToArrowType(field), count, members);
}

std::shared_ptr<arrow::Field> ToStoredField(const Field& field) {
  arrow::FieldVector children;
  children.reserve(field.children.size());
  for (const Field& child : field.children) children.push_back(ToStoredField(child));
  auto type = ToArrowType(field);
  if (field.type == Type::kStruct) type = arrow::struct_(children);
  if (field.type == Type::kArray) type = arrow::list(children.at(0));
  if (field.type == Type::kMap) {
    type = std::make_shared<arrow::MapType>(children.at(0)->WithNullable(false), children.at(1));
  }
  auto stored = arrow::field(field.stored_name, type, field.nullable);
  if (!field.id) return stored;
  return stored->WithMetadata(
      arrow::key_value_metadata({std::string(kFieldIdKey)}, {std::to_string(*field.id)}));
}

}  // namespace lakesweep
