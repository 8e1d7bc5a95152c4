#include "iceberg/commit/manifest_writer.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/uuid.h"
#include "iceberg/metadata/manifest_schema.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

using avro::Datum;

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

// Made from the table, since the header of a manifest that is rewritten may be missing or wrong.
Properties HeaderFor(const Metadata& table, const ManifestKind& kind) {
  const auto has_sources = [&](int schema) {
    return std::ranges::none_of(table.specs.at(kind.spec_id), [&](const PartitionField& field) {
      return PathToField(table.schemas.at(schema), field.source_id).empty();
    });
  };
  // Readers bind the spec to this schema, and an old spec's column may have been dropped since.
  int schema = table.schema_id;
  for (const int other : table.schemas | std::views::keys | std::views::reverse) {
    if (has_sources(schema)) break;
    if (has_sources(other)) schema = other;
  }
  const Json& spec = *std::ranges::find_if(table.json["partition-specs"], [&](const Json& one) {
    return one["spec-id"].get<int>() == kind.spec_id;
  });
  return {{"format-version", std::to_string(table.format_version)},
          {"content", kind.holds_deletes ? "deletes" : "data"},
          {"schema", DumpJson(table.schema_json.at(schema))},
          {"schema-id", std::to_string(schema)},
          {"partition-spec", DumpJson(spec["fields"])},
          {"partition-spec-id", std::to_string(kind.spec_id)}};
}

}  // namespace

ManifestKind ManifestKind::Of(const Manifest& manifest) {
  return {manifest.file().spec_id, manifest.file().holds_deletes, manifest.PartitionType()};
}

ManifestFile WriteManifest(const NewSnapshot& snapshot, const ManifestKind& kind,
                           std::vector<NewEntry> entries) {
  const int version = snapshot.table.format_version;
  const RecordType file_type = DataFileType(version, kind.partition_type);
  const RecordType entry_type = ManifestEntryType(version, file_type);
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
  const std::string bytes =
      avro::WriteFile(entry_type.json(), HeaderFor(snapshot.table, kind), records);
  WriteNewFile(snapshot.store, manifest.path, bytes);
  manifest.length = std::ssize(bytes);
  return manifest;
}

std::string WriteManifestList(const NewSnapshot& snapshot,
                              const std::vector<ManifestFile>& manifests) {
  const int version = snapshot.table.format_version;
  const RecordType type = ManifestListType(version);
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
