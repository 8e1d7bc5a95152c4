#include "iceberg/metadata/scan.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/metadata/bounds.h"
#include "iceberg/metadata/delete_index.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

Match JudgeBy(const FileQuery& query, const std::function<Bounds(const Field&)>& bounds_of) {
  if (query.predicate == nullptr) return Match::kAll;
  return query.predicate->JudgeBy([&](auto path) { return bounds_of(*path.back()); });
}

void RequireNoDefault(const Metadata& table, const Field& dropped, const DeleteFile& file) {
  for (const auto& [number, schema] : table.schema_json) {
    ForEachField(schema, [&](const Json& field, int /*depth*/) {
      if (field.at("id") != dropped.id.value_or(-1) ||
          field.value("initial-default", Json()).is_null())
        return;
      throw Refused("ICEBERG_UNSUPPORTED_FEATURE",
                    "The equality deletes in {} are by a dropped column that had a default.",
                    file.entry->path);
    });
  }
}

// A top-level column for each id, cut down to the path to that field. A dropped one still counts.
Schema EqualityColumns(const Metadata& table, const DeleteFile& file) {
  Schema columns;
  for (const avro::Datum& field : file.fields.contains(id::kEqualityIds)
                                      ? file.fields.at(id::kEqualityIds).items()
                                      : avro::Datum::Items()) {
    const auto path = table.FindFieldEver(static_cast<int>(field.number()));
    if (path.empty() || path.back()->type >= Type::kVoid || HasNanos(*path.back())) {
      throw Refused(
          "ICEBERG_UNSUPPORTED_FEATURE",
          "The equality deletes in {} are by a column that lakesweep cannot compare exactly.",
          file.entry->path);
    }
    Field column = *path.back();
    for (const Field* parent : path | std::views::reverse | std::views::drop(1)) {
      column = {.name = parent->name,
                .stored_name = parent->stored_name,
                .id = parent->id,
                .type = Type::kStruct,
                .children = {column}};
    }
    const auto is_dropped = [&](const Field& part) {
      return PathToField(table.schemas.at(table.schema_id), part.id.value_or(-1)).empty();
    };
    for (const Field* part : path) {
      if (is_dropped(*part)) RequireNoDefault(table, *part, file);
    }
    // The name may have gone to a new column since, with a partition value of its own.
    if (is_dropped(column)) column.name = Format("{} (dropped)", column.name);
    columns.push_back(std::move(column));
  }
  if (columns.empty())
    throw Damaged("ICEBERG_INVALID_METADATA", "The equality deletes in {} name no column.",
                  file.entry->path);
  return columns;
}

std::shared_ptr<const DeleteFiles> SourcesOf(const State& state, const DeleteList& list) {
  auto& known = state.delete_lists[list.digests.front() + state.table->schema_id];
  if (known) return known;
  DeleteFiles sources;
  for (const DeleteFile* file : list.files) {
    DeleteFileSource& source = sources.files.emplace_back(
        DeleteFileSource{.format = Upper(file->fields.at(id::kFormat).text()),
                         .last_sequence = file->last_sequence()});
    try {
      source.file = ToLocation(file->entry->path);
      if (file->entry->content == Content::kEqualityDeletes)
        source.columns = EqualityColumns(*state.table, *file);
    } catch (const Error& error) {
      source.problem = error;
    }
  }
  return known = std::make_shared<const DeleteFiles>(std::move(sources));
}

void AddDeletes(const State& state, const Entry& entry, const AppliedDeletes& applied,
                FileScanTask& scan) {
  if (const DeleteFile* vector = applied.vector) {
    scan.deletes = {ToLocation(vector->entry->path), vector->fields.at(id::kContentOffset).number(),
                    vector->fields.at(id::kContentSize).number(), "",
                    vector->fields.at(id::kRecords).number()};
  }
  if (applied.tails.empty()) return;
  scan.sequence = applied.sequence;
  scan.recorded_path = entry.path;
  for (const auto& tail : applied.tails) scan.delete_files.push_back(SourcesOf(state, *tail.list));
}

std::shared_ptr<const Placement> PlacementOf(const Entry& entry, const PartitionSpec& spec,
                                             const Fields& fields, const FileQuery& query) {
  const auto order = fields.find(id::kSortOrder);
  return std::make_shared<Placement>(
      entry.partition_key, order != fields.end() && order->second.number() != 0,
      query.order_by.empty() ? std::nullopt
                             : BoundsInFile(*query.order_by.back(), spec, fields).min,
      entry.sequence);
}

}  // namespace

std::vector<LiveFile> SelectLiveFiles(const State& state, const Snapshot* snapshot,
                                      const FileLayout& layout, const FileQuery& query) {
  const Metadata& table = *state.table;
  std::vector<ManifestFile> manifests = state.ListManifests(snapshot);
  const DeleteIndex deletes(state, manifests);
  if (query.only_with_deletes && deletes.all().empty()) return {};
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    return manifest.holds_deletes ||
           JudgeBy(query, [&](const Field& column) {
             return BoundsInManifest(column, table.specs.at(manifest.spec_id), manifest);
           }) == Match::kNone;
  });
  std::vector<LiveFile> files;
  for (const ManifestPtr& manifest : state.Read(manifests)) {
    const PartitionSpec& spec = table.specs.at(manifest->file().spec_id);
    for (const Entry& entry : manifest->entries()) {
      if (entry.status == EntryStatus::kDeleted) continue;
      const auto applying = deletes.For(entry);
      if (query.only_with_deletes && applying.empty()) continue;
      const Fields fields = manifest->FieldsOf(entry);
      const Match match =
          JudgeBy(query, [&](const Field& column) { return BoundsInFile(column, spec, fields); });
      if (match == Match::kNone) continue;
      FileScanTask scan{.location = ToLocation(entry.path),
                        .constants = ConstantsOf(layout.schema, spec, fields),
                        .first_row_id = entry.first_row_id,
                        .format = Upper(fields.at(id::kFormat).text())};
      if (entry.first_row_id) scan.row_version = entry.sequence;
      try {
        AddDeletes(state, entry, applying, scan);
      } catch (const Error& error) {
        scan.problem = error;
      }
      files.push_back({deletes.HandleOf(entry), std::move(scan), fields.at(id::kSize).number(),
                       fields.at(id::kRecords).number(), match,
                       query.for_compaction ? PlacementOf(entry, spec, fields, query) : nullptr});
    }
  }
  // Each commit that drops delete files makes new lists, and the old ones are of no more use.
  if (query.predicate == nullptr)
    std::erase_if(state.delete_lists,
                  [](const auto& list) { return list.second.use_count() == 1; });
  std::ranges::sort(files, {}, &LiveFile::handle);
  if (const auto twice = std::ranges::adjacent_find(
          files, {}, [](const LiveFile& file) { return file.scan.location; });
      twice != files.end()) {
    throw Refused("ICEBERG_INVALID_METADATA", "{} is in the table twice, so its rows are too.",
                  twice->scan.location);
  }
  return files;
}

}  // namespace lakesweep::iceberg
