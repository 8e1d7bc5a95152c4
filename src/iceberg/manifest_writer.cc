#include "iceberg/manifest_writer.h"

#include <algorithm>
#include <bit>

#include "base/uuid.h"

namespace lakesweep::iceberg {
namespace {

using avro::Datum;

// Builds an Avro record type, and records of it.
class RecordType {
 public:
  explicit RecordType(std::string name)
      : json_{{"type", "record"}, {"name", std::move(name)}, {"fields", Json::array()}} {}

  RecordType& Required(int field, const char* name, Json type, bool wanted = true) {
    if (!wanted) return *this;
    ids_.push_back(field);
    json_["fields"].push_back({{"name", name}, {"type", std::move(type)}, {"field-id", field}});
    return *this;
  }
  RecordType& Optional(int field, const char* name, Json type, bool wanted = true) {
    if (wanted)
      Required(field, name, Json::array({"null", std::move(type)}))
          .json_["fields"]
          .back()["default"] = nullptr;
    return *this;
  }

  const Json& json() const { return json_; }
  Datum Make(Fields fields) const {
    Datum::Items items;
    items.reserve(ids_.size());
    for (const int field : ids_) items.push_back(std::move(fields[field]));
    return {std::move(items)};
  }

 private:
  Json json_;
  std::vector<int> ids_;
};

Json ListOf(int element, Json type) {
  return {{"type", "array"}, {"items", std::move(type)}, {"element-id", element}};
}

Json MapOf(int key, const char* value) {
  const auto pair = RecordType(Format("k{}_v{}", key, key + 1))
                        .Required(key, "key", "int")
                        .Required(key + 1, "value", value);
  return {{"type", "array"}, {"logicalType", "map"}, {"items", pair.json()}};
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
      .Optional(id::kColumnSizes, "column_sizes", MapOf(117, "long"))
      .Optional(id::kValueCounts, "value_counts", MapOf(119, "long"))
      .Optional(id::kNullCounts, "null_value_counts", MapOf(121, "long"))
      .Optional(id::kNanCounts, "nan_value_counts", MapOf(138, "long"))
      .Optional(id::kLowerBounds, "lower_bounds", MapOf(126, "bytes"))
      .Optional(id::kUpperBounds, "upper_bounds", MapOf(129, "bytes"))
      .Optional(id::kKeyMetadata, "key_metadata", "bytes")
      .Optional(id::kSplitOffsets, "split_offsets", ListOf(133, "long"))
      .Optional(id::kEqualityIds, "equality_ids", ListOf(136, "int"), version > 1)
      .Optional(id::kSortOrder, "sort_order_id", "int")
      .Optional(id::kFirstRowId, "first_row_id", "long", version > 2)
      .Optional(id::kReferencedFile, "referenced_data_file", "string", version > 1)
      .Optional(id::kContentOffset, "content_offset", "long", version > 2)
      .Optional(id::kContentSize, "content_size_in_bytes", "long", version > 2);
}

Datum OrNull(const std::optional<int64_t>& number) { return number ? Datum{*number} : Datum(); }

// Null if a field's order is not that of its Avro values. Readers then open the manifest.
Datum SummarizePartitions(const Json& type, const std::vector<NewEntry>& entries) {
  const avro::Schema schema(type);
  Datum::Items summaries;
  for (size_t i = 0; i < schema.root().members.size(); ++i) {
    const avro::Kind kind = schema.root().members[i].type->WithoutNull().kind;
    if (kind != avro::Kind::kInt && kind != avro::Kind::kLong && kind != avro::Kind::kString)
      return {};
    bool has_nulls = false;
    std::optional<Value> lower;
    std::optional<Value> upper;
    for (const NewEntry& one : entries) {
      const Datum& stored = one.file.at(id::kPartition).items().at(i);
      has_nulls = has_nulls || stored.is_null();
      if (stored.is_null()) continue;
      const Value value =
          kind == avro::Kind::kString ? Value(stored.text()) : Value(stored.number());
      if (!lower || value < *lower) lower = value;
      if (!upper || value > *upper) upper = value;
    }
    const auto to_bytes = [&](const std::optional<Value>& bound) -> Datum {
      if (!bound) return {};
      if (kind == avro::Kind::kString) return {std::get<std::string>(*bound)};
      return {std::string(std::bit_cast<std::array<char, 8>>(std::get<int64_t>(*bound)).data(),
                          kind == avro::Kind::kInt ? 4 : 8)};
    };
    summaries.push_back(
        {Datum::Items{{int64_t{has_nulls}}, {int64_t{0}}, to_bytes(lower), to_bytes(upper)}});
  }
  return {std::move(summaries)};
}

}  // namespace

ManifestKind ManifestKind::Of(const Manifest& manifest) {
  return {manifest.file().spec_id, manifest.file().holds_deletes, manifest.PartitionType(),
          manifest.header()};
}

ManifestFile WriteManifest(const NewSnapshot& snapshot, const ManifestKind& kind,
                           std::vector<NewEntry> entries) {
  const int version = snapshot.table.format_version;
  const RecordType file_type = DataFileType(version, kind.partition_type);
  const RecordType entry_type = RecordType("manifest_entry")
                                    .Required(0, "status", "int")
                                    .Required(1, "snapshot_id", "long", version == 1)
                                    .Optional(1, "snapshot_id", "long", version > 1)
                                    .Optional(3, "sequence_number", "long", version > 1)
                                    .Optional(4, "file_sequence_number", "long", version > 1)
                                    .Required(2, "data_file", file_type.json());
  ManifestFile manifest{
      .path = Format("{}/{}-m0.avro", snapshot.table.MetadataFolder(), Uuid::Random().ToString()),
      .spec_id = kind.spec_id,
      .holds_deletes = kind.holds_deletes,
      .sequence = snapshot.sequence,
      .min_sequence = snapshot.sequence,
      .snapshot_id = snapshot.id,
      .counts = ManifestFile::Counts(),
      .partitions = SummarizePartitions(kind.partition_type, entries)};
  std::vector<Datum> records;
  for (auto& [entry, file] : entries) {
    auto& counts = manifest.counts->Of(entry.status);
    ++counts.files;
    counts.rows += file.at(id::kRecords).number();
    Fields fields = {
        {0, {int64_t{std::to_underlying(entry.status)}}},
        {1, {entry.status == EntryStatus::kExisting ? entry.snapshot_id : snapshot.id}}};
    if (entry.status != EntryStatus::kAdded)
      fields.insert({{3, {entry.sequence}}, {4, OrNull(entry.file_sequence)}});
    if (entry.status == EntryStatus::kExisting)
      manifest.min_sequence = std::min(manifest.min_sequence, entry.sequence);
    file[id::kContent] = {int64_t{std::to_underlying(entry.content)}};
    file[id::kFirstRowId] = OrNull(entry.first_row_id);
    file.try_emplace(id::kBlockSize, int64_t{64} << 20);
    fields[2] = file_type.Make(std::move(file));
    records.push_back(entry_type.Make(std::move(fields)));
  }
  Properties header = kind.header;
  header["format-version"] = std::to_string(version);
  header["partition-spec-id"] = std::to_string(kind.spec_id);
  header["content"] = kind.holds_deletes ? "deletes" : "data";
  header.erase("iceberg.schema");
  const std::string bytes = avro::WriteFile(entry_type.json(), std::move(header), records);
  WriteNewFile(snapshot.store, manifest.path, bytes);
  manifest.length = std::ssize(bytes);
  return manifest;
}

std::string WriteManifestList(const NewSnapshot& snapshot,
                              const std::vector<ManifestFile>& manifests) {
  const int version = snapshot.table.format_version;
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
  type.Optional(507, "partitions", ListOf(508, summary.json()))
      .Optional(519, "key_metadata", "bytes")
      .Optional(520, "first_row_id", "long", version > 2);

  std::vector<Datum> records;
  for (const ManifestFile& one : manifests) {
    const auto& [existing, added, deleted] = one.counts.value();
    records.push_back(type.Make({{500, {one.path}},
                                 {501, {one.length}},
                                 {502, {int64_t{one.spec_id}}},
                                 {517, {int64_t{one.holds_deletes}}},
                                 {515, {one.sequence}},
                                 {516, {one.min_sequence}},
                                 {503, {one.snapshot_id}},
                                 {504, {added.files}},
                                 {505, {existing.files}},
                                 {506, {deleted.files}},
                                 {512, {added.rows}},
                                 {513, {existing.rows}},
                                 {514, {deleted.rows}},
                                 {507, one.partitions},
                                 {520, OrNull(one.first_row_id)}}));
  }
  const Snapshot* parent = snapshot.table.current();
  Properties header = {
      {"snapshot-id", std::to_string(snapshot.id)},
      {"format-version", std::to_string(version)},
      {"parent-snapshot-id", parent == nullptr ? "null" : std::to_string(parent->id)}};
  if (version > 1) header["sequence-number"] = std::to_string(snapshot.sequence);
  if (version > 2) header["first-row-id"] = DumpJson(snapshot.table.json.at("next-row-id"));
  const std::string path = Format("{}/snap-{}-1-{}.avro", snapshot.table.MetadataFolder(),
                                  snapshot.id, Uuid::Random().ToString());
  WriteNewFile(snapshot.store, path, avro::WriteFile(type.json(), std::move(header), records));
  return path;
}

}  // namespace lakesweep::iceberg
