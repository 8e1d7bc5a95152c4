#include "iceberg/metadata/manifest.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/metadata/manifest_schema.h"

namespace lakesweep::iceberg {
namespace {

using avro::Datum;

constexpr int64_t kMaxManifestBytes = 1 << 30;
constexpr int kDataFileId = 2;

// Version 3 has every field that we read. The partition is taken as it is stored.
const avro::Node& WantedEntry() {
  static const avro::Schema kSchema(ManifestEntryType(3, DataFileType(3, "null")).json());
  return kSchema.root();
}

const avro::Node& WantedManifestFile() {
  static const avro::Schema kSchema(ManifestListType(3).json());
  return kSchema.root();
}

std::string ReadAvroBytes(ObjectStore& store, const std::string& path) {
  auto bytes = store.ReadIfExists(ToLocation(path), kMaxManifestBytes);
  if (!bytes) throw NotFound("ICEBERG_MISSING_FILE", "{} is missing.", path);
  return *std::move(bytes);
}

Error NamingFile(const std::string& path, const Error& error) {
  if (std::string_view(error.what()).contains(path)) return error;
  return {error.kind(), error.error_class(), Format("{}: {}", path, error.what())};
}

Error Lacks(std::string_view field) {
  return Damaged("CORRUPT_FILE", "An entry lacks its {}.", field);
}

// `record` has been resolved to `type`.
Fields ById(const avro::Node& type, Datum record) {
  if (record.is_null()) throw Lacks("content");
  Fields fields;
  auto& items = std::get<Datum::Items>(record.value);
  for (size_t i = 0; i < items.size(); ++i) {
    if (!items[i].is_null()) fields[*type.members[i].id] = std::move(items[i]);
  }
  return fields;
}

const Datum& Demand(const Fields& fields, int field, std::string_view name) {
  const auto found = fields.find(field);
  if (found == fields.end()) throw Lacks(name);
  return found->second;
}

std::optional<int64_t> NumberIn(const Fields& fields, int field) {
  const auto found = fields.find(field);
  return found == fields.end() ? std::nullopt : std::optional(found->second.number());
}

// Null if `record` is, or has no such member.
const avro::Node* TypeOf(const avro::Node* record, int field, std::string_view name) {
  const auto place = record == nullptr ? std::nullopt : avro::FindMember(*record, field, name);
  return place ? &record->members[*place].type->WithoutNull() : nullptr;
}

ManifestFile ToManifestFile(Fields fields) {
  if (fields.contains(519) && !fields[519].text().empty())
    throw Refused("UNSUPPORTED_ENCRYPTION", "The table's manifests are encrypted.");
  ManifestFile file{Demand(fields, 500, "manifest_path").text(),
                    Demand(fields, 501, "manifest_length").number(),
                    static_cast<int>(Demand(fields, 502, "partition_spec_id").number()),
                    NumberIn(fields, 517).value_or(0) != 0,
                    NumberIn(fields, 515).value_or(0),
                    NumberIn(fields, 516).value_or(0),
                    NumberIn(fields, 503).value_or(0)};
  if (std::ranges::all_of(std::array{504, 505, 506, 512, 513, 514},
                          [&](int field) { return NumberIn(fields, field) >= 0; })) {
    file.counts = {.existing = {fields[505].number(), fields[513].number()},
                   .added = {fields[504].number(), fields[512].number()},
                   .deleted = {fields[506].number(), fields[514].number()}};
  }
  file.first_row_id = NumberIn(fields, 520);
  file.partitions = std::move(fields[507]);
  return file;
}

std::vector<ManifestFile> ReadListFile(ObjectStore& store, const std::string& path) try {
  avro::FileReader list(avro::FileReader::SourceOf(ReadAvroBytes(store, path)));
  const avro::Resolver resolver(list.type(), WantedManifestFile(), "manifest_file");
  std::vector<ManifestFile> files;
  while (auto block = list.ReadBlock()) {
    for (Datum& record : *block) {
      resolver.Apply(record);
      files.push_back(ToManifestFile(ById(WantedManifestFile(), std::move(record))));
    }
  }
  return files;
} catch (const Error& error) {
  throw NamingFile(path, error);
}

// For a manifest that its snapshot names without a list.
ManifestFile DescribeManifest(ObjectStore& store, const std::string& path, int64_t snapshot) try {
  std::string bytes = ReadAvroBytes(store, path);
  ManifestFile file{.path = path, .length = std::ssize(bytes), .snapshot_id = snapshot};
  const avro::FileReader reader(avro::FileReader::SourceOf(std::move(bytes)));
  file.spec_id =
      FindProperty(reader.header(), "partition-spec-id").and_then(ParseNumber<int>).value_or(0);
  return file;
} catch (const Error& error) {
  throw NamingFile(path, error);
}

}  // namespace

void TrimDecimal(std::string& bytes) {
  while (bytes.size() > 1 && bytes[0] == (bytes[1] < 0 ? '\xFF' : '\0')) bytes.erase(0, 1);
}

std::vector<ManifestFile> ReadManifestList(ObjectStore& store, const Snapshot& snapshot) {
  std::vector<ManifestFile> files;
  if (snapshot.manifest_list) files = ReadListFile(store, *snapshot.manifest_list);
  for (const std::string& path : snapshot.manifests)
    files.push_back(DescribeManifest(store, path, snapshot.id));
  for (ManifestFile& file : files) {
    if (!snapshot.specs || !snapshot.specs->contains(file.spec_id)) continue;
    file.spec = {snapshot.specs, &snapshot.specs->at(file.spec_id)};
    // Summaries go by position, so a list of another length says nothing.
    if (!file.partitions.is_null() && file.partitions.items().size() != file.spec->size())
      file.partitions = {};
  }
  return files;
}

Manifest::Manifest(ObjectStore& store, ManifestFile file) : file_(std::move(file)) {
  if (!file_.spec) file_.spec = std::make_shared<PartitionSpec>();
  try {
    std::string bytes = ReadAvroBytes(store, file_.path);
    const int64_t length = std::ssize(bytes);
    avro::FileReader reader(avro::FileReader::SourceOf(std::move(bytes)));
    header_ = reader.header();
    schema_ = reader.schema();
    resolver_.emplace(schema_->root(), WantedEntry(), "manifest_entry");
    const avro::Node* data_file = TypeOf(&schema_->root().WithoutNull(), kDataFileId, "data_file");
    partition_.emplace(TypeOf(data_file, id::kPartition, "partition"), *file_.spec);
    std::optional<int64_t> next_row_id = file_.first_row_id;
    while (auto block = reader.ReadEncodedBlock()) {
      avro::Decoder in(blocks_.emplace_back(std::move(block->bytes)));
      for (int64_t i = 0; i < block->records; ++i) AddEntry(in, next_row_id);
      if (!in.rest().empty()) throw Damaged("CORRUPT_FILE", "A block is longer than its entries.");
    }
    RequireWhole(length);
  } catch (const Error& error) {
    throw NamingFile(file_.path, error);
  }
}

// An Avro file that is cut between two blocks looks whole.
void Manifest::RequireWhole(int64_t length) const {
  const auto& counts = file_.counts;
  if (counts && counts->live().files + counts->deleted.files != std::ssize(entries_)) {
    throw Damaged("CORRUPT_FILE",
                  "It does not have the number of entries that its manifest list gives.");
  }
  if (!counts && (length < file_.length || file_.length <= 0)) {
    throw Damaged("CORRUPT_FILE", "It has {} bytes, but its manifest list gives {}.", length,
                  file_.length);
  }
}

std::pair<Fields, Fields> Manifest::Decode(avro::Decoder& in) const {
  Datum record = in.Read(schema_->root());
  resolver_->Apply(record);
  Fields entry = ById(WantedEntry(), std::move(record));
  if (!entry.contains(kDataFileId)) throw Lacks("data_file");
  Fields file = ById(*WantedEntry().members.back().type, std::move(entry[kDataFileId]));
  Datum& partition = file[id::kPartition];
  partition = partition_->Arrange(std::move(partition));
  return {std::move(entry), std::move(file)};
}

void Manifest::AddEntry(avro::Decoder& in, std::optional<int64_t>& next_row_id) {
  const std::string_view bytes = in.rest();
  const auto [entry, file] = Decode(in);
  const int64_t status = Demand(entry, 0, "status").number();
  const int64_t content = NumberIn(file, id::kContent).value_or(0);
  if (status < 0 || status > 2 || content < 0 || content > 2 ||
      (content != 0) != file_.holds_deletes) {
    throw Refused("ICEBERG_UNSUPPORTED_FEATURE", "An entry has an unknown status or content.");
  }
  if (file.contains(id::kKeyMetadata) && !file.at(id::kKeyMetadata).text().empty())
    throw Refused("UNSUPPORTED_ENCRYPTION", "The table's files are encrypted.");
  Entry& added = entries_.emplace_back(static_cast<EntryStatus>(status),
                                       NumberIn(entry, 1).value_or(file_.snapshot_id));
  const bool inherits = added.status == EntryStatus::kAdded || file_.sequence == 0;
  const auto sequence = NumberIn(entry, 3);
  // No entry's sequence number exceeds its manifest's, so a missing one is certain only if the
  // manifest's minimum equals that number.
  if (!sequence && !inherits && added.status != EntryStatus::kDeleted &&
      file_.min_sequence != file_.sequence)
    throw Lacks("sequence_number");
  added.sequence = sequence.value_or(file_.sequence);
  added.file_sequence = NumberIn(entry, 4);
  if (!added.file_sequence && inherits) added.file_sequence = file_.sequence;
  added.first_row_id = NumberIn(file, id::kFirstRowId);
  const int64_t rows = Demand(file, id::kRecords, "record_count").number();
  if (!added.first_row_id && next_row_id && added.status != EntryStatus::kDeleted)
    added.first_row_id = std::exchange(next_row_id, *next_row_id + rows);
  added.content = static_cast<Content>(content);
  added.path = Demand(file, id::kPath, "file_path").text();
  added.record = bytes.substr(0, bytes.size() - in.rest().size());
  Demand(file, id::kFormat, "file_format");
  Demand(file, id::kSize, "file_size_in_bytes");
  avro::EncodeLong(file_.spec_id, added.partition_key);
  partition_->AppendKey(file.at(id::kPartition), added.partition_key);
}

Fields Manifest::FieldsOf(const Entry& entry) const {
  avro::Decoder in(entry.record);
  return Decode(in).second;
}

const Datum* FindMetric(const Fields& file, int metric, int column) {
  const auto map = file.find(metric);
  if (map == file.end()) return nullptr;
  for (const Datum& pair : map->second.items()) {
    if (pair.items().at(0).number() == column) return &pair.items().at(1);
  }
  return nullptr;
}

}  // namespace lakesweep::iceberg
