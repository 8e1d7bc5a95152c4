#include "iceberg/metadata/delete_index.h"

#include <algorithm>
#include <ranges>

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
      DeleteFile& file = files_.emplace_back(&entry, manifest->FieldsOf(entry), entry.path);
      const bool is_vector = EqualsIgnoreCase(file.fields.at(id::kFormat).text(), "puffin");
      const auto only =
          entry.content == Content::kPositionDeletes ? OnlyDataFile(file.fields) : std::nullopt;
      if (is_vector && (!only || !file.fields.contains(id::kContentOffset) ||
                        !file.fields.contains(id::kContentSize))) {
        throw Damaged("ICEBERG_INVALID_METADATA",
                      "{} has an incomplete entry for a deletion vector.", manifest->file().path);
      }
      if (is_vector) file.identity += Format("@{}", file.fields[id::kContentOffset].number());
      if (only) {
        (is_vector ? vectors_ : positions_by_path_)[*only].files.push_back(&file);
      } else if (entry.content == Content::kPositionDeletes) {
        positions_by_partition_[entry.partition_key].files.push_back(&file);
      } else if (IsUnpartitioned(state.table->specs.at(manifest->file().spec_id))) {
        global_[""].files.push_back(&file);
      } else {
        equalities_by_partition_[entry.partition_key].files.push_back(&file);
      }
    }
  }
  for (Lists* lists : {&vectors_, &positions_by_path_, &positions_by_partition_,
                       &equalities_by_partition_, &global_}) {
    for (auto& [files, digests] : *lists | std::views::values) {
      std::ranges::sort(files, {}, &DeleteFile::last_sequence);
      digests.resize(files.size() + 1);
      for (size_t i = files.size(); i-- > 0;)
        digests[i] = digests[i + 1] + std::hash<std::string>()(Format("{} {}", files[i]->identity,
                                                                      files[i]->last_sequence()));
    }
  }
}

AppliedDeletes DeleteIndex::For(const Entry& data_file) const {
  AppliedDeletes applied{.sequence = data_file.sequence};
  int64_t least = applied.sequence;
  const auto take = [&](const Lists& lists, const std::string& key) {
    const auto found = lists.find(key);
    if (found == lists.end()) return;
    const auto& files = found->second.files;
    const auto first = std::ranges::lower_bound(files, least, {}, &DeleteFile::last_sequence);
    if (first != files.end()) applied.tails.emplace_back(&found->second, first - files.begin());
  };
  take(vectors_, data_file.path);
  if (!applied.tails.empty()) {
    const auto [list, first] = std::exchange(applied.tails, {}).front();
    if (first + 1 < list->files.size())
      throw Refused("ICEBERG_INVALID_METADATA",
                    "{} has more than one deletion vector, so engines disagree on its rows.",
                    data_file.path);
    applied.vector = list->files.back();
  }
  const auto known = state_.harmless_deletes.find(data_file.path);
  const int64_t harmless = known == state_.harmless_deletes.end() ? -1 : known->second;
  least = std::max(data_file.sequence, harmless + 1);
  // A deletion vector supersedes the earlier position deletes of its data file.
  if (applied.vector == nullptr) {
    take(positions_by_path_, data_file.path);
    take(positions_by_partition_, data_file.partition_key);
  }
  // The equality deletes of the next commit reach up to the last harmless one.
  least = applied.sequence = std::max(data_file.sequence, harmless);
  take(equalities_by_partition_, data_file.partition_key);
  take(global_, "");
  return applied;
}

// The path, then the vector, then a hash and the highest sequence number of the other deletes.
std::string DeleteIndex::HandleOf(const Entry& data_file) const {
  const AppliedDeletes applied = For(data_file);
  std::string handle = data_file.path;
  if (applied.vector != nullptr) handle.append(1, '\0').append(applied.vector->identity);
  uint64_t digest = 0;
  int64_t last = 0;
  for (const auto [list, first] : applied.tails) {
    digest += list->digests[first];
    last = std::max(last, list->files.back()->entry->sequence);
  }
  if (!applied.tails.empty()) handle.append(1, '\0').append(Format("{:x} {}", digest, last));
  return handle;
}

std::string PathInHandle(const std::string& handle) { return handle.substr(0, handle.find('\0')); }

void NoteHarmless(const std::string& handle, State& state) {
  state.harmless_deletes[PathInHandle(handle)] =
      ParseNumber<int64_t>(std::string_view(handle).substr(handle.rfind(' ') + 1)).value();
}

}  // namespace lakesweep::iceberg
