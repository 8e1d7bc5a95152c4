#include "iceberg/metadata/metadata.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>

#include "base/arrow_status.h"
#include "base/json_shape.h"
#include "base/text.h"
#include "iceberg/metadata/initial_defaults.h"
#include "iceberg/metadata/metadata_json.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

constexpr int64_t kMaxMetadataBytes = 1 << 30;

std::string Gunzip(std::string packed, const std::string& file) try {
  const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP));
  const auto stream = Unwrap(arrow::io::CompressedInputStream::Make(
      codec.get(),
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(packed)))));
  std::string text;
  for (auto piece = Unwrap(stream->Read(1 << 20)); piece->size() > 0;
       piece = Unwrap(stream->Read(1 << 20))) {
    text += std::string_view(*piece);
    if (std::ssize(text) > kMaxMetadataBytes)
      throw Refused("LIMIT_EXCEEDED", "A metadata file is larger than {} bytes.",
                    kMaxMetadataBytes);
  }
  return text;
} catch (const Error& error) {
  throw Error(error.kind(), error.error_class(), Format("{}: {}", file, error.what()));
}

std::optional<Field> ResultOf(const Metadata& table, const PartitionField& field) {
  const std::string transform = field.transform.substr(0, field.transform.find('['));
  if (IsAmong(transform, "bucket year month day hour"))
    return Field::Of(field.name, transform == "day" ? Type::kDate : Type::kInt);
  const auto source = table.FindFieldEver(field.source_id);
  if (source.empty() || !IsAmong(transform, "identity truncate void")) return std::nullopt;
  return *source.back();
}

bool WasRetyped(const Metadata& table, const PartitionField& field) {
  std::set<Type> types;
  for (const Schema& schema : table.schemas | std::views::values) {
    if (const auto path = PathToField(schema, field.source_id); !path.empty())
      types.insert(path.back()->type);
  }
  return types.size() > 1;
}

// A name mapping that was regenerated from the schema lacks the dropped fields, which old files
// still store. A name goes to the first field that has it, so the newest schema must come first.
void MapDroppedFields(const Schema& former, const Schema& current, std::vector<NamedId>& mapping) {
  for (const Field& field : former) {
    const auto entry = std::ranges::find(mapping, field.id, &NamedId::id);
    const auto kept = std::ranges::find(current, field.id, &Field::id);
    const bool is_kept = kept != current.end();
    if (is_kept && entry != mapping.end())
      MapDroppedFields(field.children, kept->children, entry->children);
    if (is_kept && kept->name == field.name) continue;
    const bool is_taken =
        FindField(current, field.name) != nullptr ||
        std::ranges::any_of(
            mapping | std::views::transform(&NamedId::names) | std::views::join,
            [&](const std::string& name) { return EqualsIgnoreCase(name, field.name); });
    if (!is_taken) mapping.push_back({{field.name}, is_kept ? std::nullopt : field.id});
  }
}

void ParseDefinition(Metadata& table) {
  for (const Json& schema : table.json["schemas"]) {
    table.schema_json[schema["schema-id"]] = schema;
    table.schemas[schema["schema-id"]] = SchemaFromJson(schema);
  }
  table.schema_id = table.json["current-schema-id"];
  if (!table.schemas.contains(table.schema_id))
    throw Damaged("ICEBERG_INVALID_METADATA", "It lacks its current schema.");
  for (const Json& spec : table.json["partition-specs"]) {
    PartitionSpec fields;
    for (const Json& stored : spec["fields"]) {
      const std::vector<int> sources = SourceIdsOf(stored);
      // A transform of several columns tells us nothing.
      PartitionField& field =
          fields.emplace_back(sources.size() == 1 ? sources[0] : -1, stored["field-id"],
                              stored["name"], Lower(stored["transform"].get<std::string>()));
      field.result = ResultOf(table, field);
      field.was_retyped = WasRetyped(table, field);
    }
    table.specs[spec["spec-id"]] = std::move(fields);
  }
  table.spec_id = table.json["default-spec-id"];
  if (!table.specs.contains(table.spec_id))
    throw Damaged("ICEBERG_INVALID_METADATA", "It lacks its current partition spec.");
}

void ParseHistory(Metadata& table) {
  const auto age = [](const Json& object, const char* key) {
    return Member<int64_t>(object, key).transform(AgeOfMillis);
  };
  const auto specs = std::make_shared<const PartitionSpecs>(table.specs);
  for (const Json& one : table.json["snapshots"]) {
    Snapshot& snapshot = table.snapshots[one["snapshot-id"]];
    snapshot = {.id = one["snapshot-id"],
                .parent = Member<int64_t>(one, "parent-snapshot-id"),
                .time = FromMillis(one["timestamp-ms"]),
                .schema_id = Member<int>(one, "schema-id"),
                .manifest_list = Member<std::string>(one, "manifest-list"),
                .summary = MemberTexts(one.value("summary", Json::object())),
                .specs = specs};
    if (snapshot.manifest_list) continue;
    if (!one.contains("manifests"))
      throw Damaged("ICEBERG_INVALID_METADATA", "Snapshot {} has no manifest list.", snapshot.id);
    snapshot.manifests = one["manifests"];
  }
  for (const auto& [name, ref] : table.json["refs"].items()) {
    table.refs[name] = {ref.at("snapshot-id"), ref.at("type") == "branch",
                        Member<int64_t>(ref, "min-snapshots-to-keep"),
                        age(ref, "max-snapshot-age-ms"), age(ref, "max-ref-age-ms")};
    if (!table.snapshots.contains(table.refs[name].snapshot))
      throw Damaged("ICEBERG_INVALID_METADATA", "The snapshot of {} is missing.", name);
  }
  for (const Json& entry : table.json["snapshot-log"])
    table.snapshot_log.emplace_back(FromMillis(entry.at("timestamp-ms")), entry.at("snapshot-id"));
}

std::string WithoutSlash(std::string path) {
  while (path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace

void WriteNewFile(ObjectStore& store, const std::string& path, std::string_view bytes) {
  const auto file = store.Create(ToLocation(path));
  file->Write(bytes);
  file->Finish();
}

Duration AgeOfMillis(int64_t millis) {
  constexpr int64_t kMaxMillis = kMaxDays * 86'400'000;
  return std::chrono::milliseconds(std::clamp(millis, -kMaxMillis, kMaxMillis));
}

Location ToLocation(const std::string& path) {
  if (path.starts_with('/') || path.contains(":/")) {
    const Location location = Location::Parse(path);
    // Hadoop's file systems drop the empty name, as we do.
    const bool is_hadoops = IsAmong(path.substr(0, path.find(':')), "s3a s3n wasb wasbs");
    if (location.store().empty() || is_hadoops ||
        !WithoutSlash(path).substr(path.find(":/") + 3).contains("//"))
      return location;
    throw Refused(
        "ICEBERG_AMBIGUOUS_PATH",
        "The table's metadata has a path with // in {}. Java's S3FileIO keeps that in the "
        "key and other writers drop it, so it names either of two objects. Move the table "
        "to a location without it, as with Spark's rewrite_table_path.",
        location.store());
  }
  throw Refused("ICEBERG_RELATIVE_PATH",
                "The table's metadata has the relative path {}, whose meaning depends on the "
                "writer's working folder.",
                path);
}

MetadataPtr Metadata::Parse(Json json, const std::string& file) try {
  auto table = std::make_shared<Metadata>();
  table->file = file;
  RequireShape(json, shape::Object({{"format-version", shape::Integer()}}),
               "ICEBERG_INVALID_METADATA", "It");
  table->format_version = json["format-version"];
  if (table->format_version < 1 || table->format_version > 3) {
    throw Refused("ICEBERG_UNSUPPORTED_FEATURE",
                  "The table has format version {}; lakesweep knows 1 to 3.",
                  table->format_version);
  }
  NormalizeMetadata(json, table->format_version);
  table->uuid = Member<std::string>(json, "table-uuid").value_or("");
  table->location = WithoutSlash(json.at("location"));
  table->properties = MemberTexts(json["properties"]);
  // Nessie marks its replies with it. The value changes with each commit to any table of the
  // branch.
  if (table->properties.contains("nessie.commit.id")) table->properties["nessie.commit.id"].clear();
  if (table->properties.contains("encryption.key-id") ||
      !json.value("encryption-keys", Json()).empty()) {
    throw Refused("UNSUPPORTED_ENCRYPTION",
                  "The table is encrypted, so what its snapshots need cannot be known.");
  }
  table->json = std::move(json);
  ParseDefinition(*table);
  ParseHistory(*table);
  return table;
} catch (const Error& error) {
  throw Error(error.kind(), error.error_class(),
              Format("{}: {}", file.empty() ? "The table's metadata" : file, error.what()));
}

MetadataPtr Metadata::Read(ObjectStore& store, const std::string& file) {
  auto text = store.ReadIfExists(ToLocation(file), kMaxMetadataBytes);
  if (!text) throw NotFound("ICEBERG_MISSING_FILE", "The metadata file {} is missing.", file);
  if (text->starts_with("\x1F\x8B")) text = Gunzip(*std::move(text), file);
  return Parse(ParseJson(*text, file), file);
}

const Snapshot* Metadata::current() const {
  return refs.contains(kMain) ? &snapshots.at(refs.at(kMain).snapshot) : nullptr;
}

std::shared_ptr<const FileLayout> Metadata::LayoutOf(int schema) const {
  FileLayout layout{.schema = schemas.at(schema),
                    .match_by_id = true,
                    .can_drop_columns = true,
                    .store_constants = true,
                    .requires_ids = true,
                    .last_field_id = Member<int>(json, "last-column-id")};
  // A malformed mapping affects only the files that need it, and can still be replaced.
  if (const auto mapping = FindProperty(properties, kNameMapping).and_then(ReadNameMapping))
    layout.name_mapping = ParseNameMapping(*mapping);
  for (const Schema& former : schemas | std::views::values | std::views::reverse) {
    if (!layout.name_mapping.empty()) MapDroppedFields(former, layout.schema, layout.name_mapping);
  }
  layout.defaults = InitialDefaults(schema_json.at(schema), layout.schema);
  if (format_version >= 3) {
    layout.row_id = {.name = "_row_id",
                     .stored_name = "_row_id",
                     .id = reserved_id::kRowId,
                     .type = Type::kLong};
    layout.row_version = {.name = "_last_updated_sequence_number",
                          .stored_name = "_last_updated_sequence_number",
                          .id = reserved_id::kRowVersion,
                          .type = Type::kLong};
  }
  return std::make_shared<FileLayout>(std::move(layout));
}

std::vector<const Field*> Metadata::FindFieldEver(int id) const {
  auto path = PathToField(schemas.at(schema_id), id);
  for (const Schema& schema : schemas | std::views::values | std::views::reverse) {
    if (path.empty()) path = PathToField(schema, id);
  }
  return path;
}

std::string Metadata::DataFolder() const {
  for (const char* key :
       {"write.data.path", "write.object-storage.path", "write.folder-storage.path"}) {
    if (const auto path = FindProperty(properties, key)) return WithoutSlash(*path);
  }
  return location + "/data";
}

std::string Metadata::MetadataFolder() const {
  return WithoutSlash(
      FindProperty(properties, "write.metadata.path").value_or(location + "/metadata"));
}

Duration Metadata::FileRetention() const {
  return IntervalProperty(properties, kFileRetention).value_or(kDefaultFileRetention);
}

}  // namespace lakesweep::iceberg
