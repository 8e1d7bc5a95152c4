#include "iceberg/metadata/manifest_schema.h"

namespace lakesweep::iceberg {
namespace {

Json AvroList(int element, Json type) {
  return {{"type", "array"}, {"items", std::move(type)}, {"element-id", element}};
}

Json AvroMap(int key, const char* value) {
  const auto pair = RecordType(Format("k{}_v{}", key, key + 1))
                        .Required(key, "key", "int")
                        .Required(key + 1, "value", value);
  return {{"type", "array"}, {"logicalType", "map"}, {"items", pair.json()}};
}

}  // namespace

RecordType::RecordType(std::string name)
    : json_{{"type", "record"}, {"name", std::move(name)}, {"fields", Json::array()}} {}

RecordType& RecordType::Required(int field, const char* name, Json type, bool wanted) {
  if (!wanted) return *this;
  ids_.push_back(field);
  json_["fields"].push_back({{"name", name}, {"type", std::move(type)}, {"field-id", field}});
  return *this;
}

RecordType& RecordType::Optional(int field, const char* name, Json type, bool wanted) {
  if (!wanted) return *this;
  Required(field, name, Json::array({"null", std::move(type)}));
  json_["fields"].back()["default"] = nullptr;
  return *this;
}

avro::Datum RecordType::Make(Fields fields) const {
  avro::Datum::Items items;
  items.reserve(ids_.size());
  for (const int field : ids_) items.push_back(std::move(fields[field]));
  return {std::move(items)};
}

RecordType DataFileType(int version, const Json& partition) {
  return RecordType("r2")
      .Required(id::kContent, "content", "int", version > 1)
      .Required(id::kPath, "file_path", "string")
      .Required(id::kFormat, "file_format", "string")
      .Required(id::kPartition, "partition", partition)
      .Required(id::kRecords, "record_count", "long")
      .Required(id::kSize, "file_size_in_bytes", "long")
      .Required(id::kBlockSize, "block_size_in_bytes", "long", version == 1)
      .Optional(id::kColumnSizes, "column_sizes", AvroMap(117, "long"))
      .Optional(id::kValueCounts, "value_counts", AvroMap(119, "long"))
      .Optional(id::kNullCounts, "null_value_counts", AvroMap(121, "long"))
      .Optional(id::kNanCounts, "nan_value_counts", AvroMap(138, "long"))
      .Optional(id::kLowerBounds, "lower_bounds", AvroMap(126, "bytes"))
      .Optional(id::kUpperBounds, "upper_bounds", AvroMap(129, "bytes"))
      .Optional(id::kKeyMetadata, "key_metadata", "bytes")
      .Optional(id::kSplitOffsets, "split_offsets", AvroList(133, "long"))
      .Optional(id::kEqualityIds, "equality_ids", AvroList(136, "int"), version > 1)
      .Optional(id::kSortOrder, "sort_order_id", "int")
      .Optional(id::kFirstRowId, "first_row_id", "long", version > 2)
      .Optional(id::kReferencedFile, "referenced_data_file", "string", version > 1)
      .Optional(id::kContentOffset, "content_offset", "long", version > 2)
      .Optional(id::kContentSize, "content_size_in_bytes", "long", version > 2);
}

RecordType ManifestEntryType(int version, const RecordType& data_file) {
  return RecordType("manifest_entry")
      .Required(0, "status", "int")
      .Required(1, "snapshot_id", "long", version == 1)
      .Optional(1, "snapshot_id", "long", version > 1)
      .Optional(3, "sequence_number", "long", version > 1)
      .Optional(4, "file_sequence_number", "long", version > 1)
      .Required(2, "data_file", data_file.json());
}

RecordType ManifestListType(int version) {
  const auto summary = RecordType("r508")
                           .Required(509, "contains_null", "boolean")
                           .Optional(518, "contains_nan", "boolean")
                           .Optional(510, "lower_bound", "bytes")
                           .Optional(511, "upper_bound", "bytes");
  RecordType type("manifest_file");
  type.Required(500, "manifest_path", "string")
      .Required(501, "manifest_length", "long")
      .Required(502, "partition_spec_id", "int")
      .Required(517, "content", "int", version > 1)
      .Required(515, "sequence_number", "long", version > 1)
      .Required(516, "min_sequence_number", "long", version > 1)
      .Required(503, "added_snapshot_id", "long");
  for (const auto& [field, name] :
       {std::pair(504, "added_files_count"), std::pair(505, "existing_files_count"),
        std::pair(506, "deleted_files_count"), std::pair(512, "added_rows_count"),
        std::pair(513, "existing_rows_count"), std::pair(514, "deleted_rows_count")}) {
    type.Required(field, name, field < 512 ? "int" : "long", version > 1)
        .Optional(field, name, field < 512 ? "int" : "long", version == 1);
  }
  type.Optional(507, "partitions", AvroList(508, summary.json()))
      .Optional(519, "key_metadata", "bytes")
      .Optional(520, "first_row_id", "long", version > 2);
  return type;
}

}  // namespace lakesweep::iceberg
