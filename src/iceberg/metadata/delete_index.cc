#include "iceberg/metadata/delete_index.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep::iceberg {
namespace {

// The one data file that a position delete file is about, if its metadata shows that.
std::optional<std::string> OnlyDataFile(const Fields& fields) {
  if (fields.contains(id::kReferencedFile)) return fields.at(id::kReferencedFile).text();
  const avro::Datum* lower = FindMetric(fields, id::kLowerBounds, reserved_id::kDeletedPath);
  const avro::Datum* upper = FindMetric(fields, id::kUpperBounds, reserved_id::kDeletedPath);
  return lower != nullptr && upper != nullptr && lower->text() == upper->text()
             ? std::optional(lower->text())
             : std::nullopt;
}

bool IsUnpartitioned(const PartitionSpec& spec) {
  return std::ranges::all_of(spec,
                             [](const PartitionField& field) { return field.transform == "void"; });
}

}  // namespace

DeleteIndex::DeleteIndex(const State& state, const std::vector<ManifestFile>& manifests)
    : state_(state) {
  std::vector<ManifestFile> of_deletes;
  std::ranges::copy_if(manifests, std::back_inserter(of_deletes), &ManifestFile::holds_deletes);
  manifests_ = state.Read(of_deletes);
  for (const ManifestPtr& manifest : manifests_) {
    for (const Entry& entry : manifest->entries()) {
      if (entry.status == EntryStatus::kDeleted) continue;
      DeleteFile& file = files_.emplace_back(&entry, manifest->FieldsOf(entry), false, entry.path);
      file.is_vector = EqualsIgnoreCase(file.fields.at(id::kFormat).text(), "puffin");
      const auto only =
          entry.content == Content::kPositionDeletes ? OnlyDataFile(file.fields) : std::nullopt;
      if (file.is_vector && (!only || !file.fields.contains(id::kContentOffset) ||
                             !file.fields.contains(id::kContentSize))) {
        throw Damaged("ICEBERG_INVALID_METADATA",
                      "{} has an incomplete entry for a deletion vector.", manifest->file().path);
      }
      if (file.is_vector) file.identity += Format("@{}", file.fields[id::kContentOffset].number());
      if (only) {
        by_path_[*only].push_back(&file);
      } else if (entry.content == Content::kEqualityDeletes &&
                 IsUnpartitioned(state.table->specs.at(manifest->file().spec_id))) {
        global_.push_back(&file);
      } else {
        by_partition_[entry.partition_key].push_back(&file);
      }
    }
  }
}

std::vector<const DeleteFile*> DeleteIndex::For(const Entry& data_file) const {
  std::vector<const DeleteFile*> files = global_;
  if (by_path_.contains(data_file.path)) files.append_range(by_path_.at(data_file.path));
  if (by_partition_.contains(data_file.partition_key))
    files.append_range(by_partition_.at(data_file.partition_key));
  std::erase_if(files, [&](const DeleteFile* file) {
    return file->entry->sequence <
           data_file.sequence + (file->entry->content == Content::kEqualityDeletes ? 1 : 0);
  });
  const auto vectors = std::ranges::count_if(files, &DeleteFile::is_vector);
  if (vectors > 1)
    throw Refused("ICEBERG_INVALID_METADATA",
                  "{} has more than one deletion vector, so engines disagree on its rows.",
                  data_file.path);
  std::erase_if(files, [&](const DeleteFile* file) {
    // A deletion vector supersedes the earlier position deletes of its data file.
    return (vectors == 1 && !file->is_vector &&
            file->entry->content == Content::kPositionDeletes) ||
           state_.harmless_deletes.contains({data_file.path, file->identity});
  });
  std::ranges::sort(files, {}, &DeleteFile::identity);
  return files;
}

std::string DeleteIndex::HandleOf(const Entry& data_file) const {
  std::string handle = data_file.path;
  for (const DeleteFile* file : For(data_file)) handle.append(1, '\0').append(file->identity);
  return handle;
}

}  // namespace lakesweep::iceberg
