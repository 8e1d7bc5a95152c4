#include "iceberg/commit/data_commits.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/commit/delete_writer.h"
#include "iceberg/commit/snapshot_builder.h"
#include "iceberg/metadata/bounds.h"
#include "iceberg/metadata/delete_index.h"
#include "iceberg/metadata/partition_type.h"

namespace lakesweep::iceberg {
namespace {

using avro::Datum;

using Input = RewriteGroup::Input;

auto InputsOf(const RowChange& change) {
  return change.groups | std::views::transform(&RewriteGroup::inputs) | std::views::join;
}

struct Placed {
  ManifestPtr manifest;
  const Entry* entry = nullptr;
};

// Returns the path with the table's own spelling of its folder: other engines compare paths as
// text.
std::string Spelled(const Metadata& table, const Location& file) {
  for (const std::string& folder : {table.DataFolder(), table.location}) {
    if (const auto key = file.RelativeTo(ToLocation(folder))) return Format("{}/{}", folder, *key);
  }
  return file.ToString();
}

void ForEachDataFile(const State& state, std::vector<ManifestFile> manifests,
                     const std::function<void(const Placed&)>& visit) {
  std::erase_if(manifests, [](const ManifestFile& file) { return file.holds_deletes; });
  for (const ManifestPtr& manifest : state.Read(manifests)) {
    for (const Entry& entry : manifest->entries()) {
      if (entry.status != EntryStatus::kDeleted) visit({manifest, &entry});
    }
  }
}

std::map<std::string, Placed> FindDataFiles(const State& state,
                                            const std::vector<ManifestFile>& manifests,
                                            const RowChange& change) {
  std::set<std::string> wanted;
  for (const Input& input : InputsOf(change)) wanted.insert(PathInHandle(input.handle));
  for (const std::string& handle : change.read_handles) wanted.insert(PathInHandle(handle));
  std::map<std::string, Placed> found;
  // Unless another writer has moved them, the entries are in the manifests that planning read.
  for (const bool read_before : {true, false}) {
    std::vector<ManifestFile> some;
    std::ranges::copy_if(manifests, std::back_inserter(some),
                         [&](auto& file) { return state.HasRead(file) == read_before; });
    if (found.size() == wanted.size()) break;
    ForEachDataFile(state, some, [&](const Placed& file) {
      if (wanted.contains(file.entry->path)) found[file.entry->path] = file;
    });
  }
  return found;
}

// `absorbed` are data files whose new deletes take in all their old position deletes.
void RemoveUselessDeletes(const State& state, const DeleteIndex& deletes,
                          const std::set<const Entry*>& absorbed, SnapshotBuilder& builder) {
  if (deletes.all().empty()) return;
  std::set<const DeleteFile*> useful;
  std::map<const DeleteList*, size_t> first_useful;
  ForEachDataFile(state, builder.manifests(), [&](const Placed& data) {
    if (builder.Removes(*data.entry)) return;
    const AppliedDeletes applied = deletes.For(*data.entry);
    const bool keeps_positions = !absorbed.contains(data.entry);
    if (keeps_positions) useful.insert(applied.vector);
    for (const auto [list, first] : applied.tails) {
      if (!keeps_positions && list->files[first]->entry->content == Content::kPositionDeletes)
        continue;
      size_t& lowest = first_useful.try_emplace(list, first).first->second;
      lowest = std::min(lowest, first);
    }
  });
  for (const auto [list, first] : first_useful)
    useful.insert_range(list->files | std::views::drop(first));
  for (const DeleteFile& file : deletes.all()) {
    if (!useful.contains(&file)) builder.Remove(*file.entry);
  }
}

// For each input that gets a vector.
std::map<const Input*, Fields> WriteVectorsOf(const State& state, const RowChange& change) {
  std::vector<const Input*> owners;
  std::vector<DeletedRows> deletes;
  for (const Input& input : InputsOf(change)) {
    if (!input.vector) continue;
    owners.push_back(&input);
    deletes.push_back({PathInHandle(input.handle), &*input.vector});
  }
  const auto written = WriteDeletes(state.store, *state.table, deletes);
  return {std::from_range, std::views::zip(owners, written)};
}

// One attempt to commit a change on top of the newest metadata.
class RowChangeDraft {
 public:
  RowChangeDraft(State& state, const RowChange& change)
      : state_(state),
        change_(change),
        builder_(state),
        deletes_(state, builder_.manifests()),
        live_(FindDataFiles(state, builder_.manifests(), change)),
        is_as_planned_(state.definition_version() == change.definition_version &&
                       std::ranges::all_of(change.read_handles, [&](const std::string& handle) {
                         return IsLive(handle);
                       })) {}

  // New files take this commit's sequence number, so any new delete for an old one is a conflict.
  bool IsConflictFree(const RewriteGroup& group) const {
    return std::ranges::all_of(group.inputs, [&](const Input& input) {
      return input.is_unchanged || (is_as_planned_ && IsLive(input.handle));
    });
  }

  void Add(const RewriteGroup& group, const std::function<Fields(const Input&)>& vector_of) {
    const Placed* source = nullptr;
    for (const Input& input : group.inputs) {
      if (input.is_unchanged) continue;
      source = &live_.at(PathInHandle(input.handle));
      if (input.vector) {
        absorbed_.insert(source->entry);
        AddBeside(*source, Content::kPositionDeletes, vector_of(input));
      } else {
        builder_.Remove(*source->entry);
      }
    }
    for (const WrittenFile& file : group.outputs) {
      const Metadata& table = *state_.table;
      AddBeside(
          *source, Content::kData, DescribeFile(table, file, Spelled(table, file.location)),
          /*keeps_order=*/group.inputs.size() == 1 && change_.kind != RowChange::Kind::kUpdate);
      rewrites_ = true;
    }
  }

  std::optional<Updates> Finish() {
    if (builder_.is_empty()) return std::nullopt;
    RemoveUselessDeletes(state_, deletes_, absorbed_, builder_);
    Properties summary;
    if (!change_.description.empty()) summary["lakesweep.predicate"] = change_.description;
    if (change_.kind == RowChange::Kind::kCompact) builder_.JoinSmallManifests();
    if (KeepsRows(change_.kind)) return builder_.Finish("replace", summary);
    return builder_.Finish(rewrites_ ? "overwrite" : "delete", summary);
  }

 private:
  bool IsLive(const std::string& handle) const {
    const auto file = live_.find(PathInHandle(handle));
    return file != live_.end() && deletes_.HandleOf(*file->second.entry) == handle;
  }

  // Adds `file` to the partition of `source`.
  void AddBeside(const Placed& source, Content content, Fields file, bool keeps_order = false) {
    const auto& [manifest, entry] = source;
    if (!kinds_.contains(manifest)) kinds_[manifest] = ManifestKind::Of(*manifest);
    Fields old = manifest->FieldsOf(*entry);
    file[id::kPartition] = std::move(old[id::kPartition]);
    if (keeps_order) file[id::kSortOrder] = std::move(old[id::kSortOrder]);
    builder_.Add(kinds_[manifest], content, std::move(file));
  }

  const State& state_;
  const RowChange& change_;
  SnapshotBuilder builder_;
  DeleteIndex deletes_;
  std::map<std::string, Placed> live_;
  bool is_as_planned_;
  std::map<ManifestPtr, ManifestKind> kinds_;
  std::set<const Entry*> absorbed_;
  bool rewrites_ = false;
};

// Adds the changes of SnapshotMaintenance::RewriteManifests to `builder`.
void DraftManifestRewrite(const State& state, SmallManifests small, SnapshotBuilder& builder) {
  if (small == SmallManifests::kJoin) builder.JoinSmallManifests();
  RemoveUselessDeletes(state, DeleteIndex(state, builder.manifests()), {}, builder);
  std::vector<ManifestFile> suspects = builder.manifests();
  std::erase_if(suspects, [](const ManifestFile& file) {
    return file.counts && file.counts->deleted.files == 0;
  });
  for (const ManifestPtr& manifest : state.Read(suspects)) {
    const auto holds_values = [&](const Entry& entry) {
      if (entry.status != EntryStatus::kDeleted) return false;
      Fields file = manifest->FieldsOf(entry);
      const auto is_filled = [&](int field) {
        return !file[field].is_null() && !file[field].items().empty();
      };
      return is_filled(id::kPartition) || is_filled(id::kLowerBounds) ||
             is_filled(id::kUpperBounds);
    };
    if (std::ranges::any_of(manifest->entries(), holds_values)) builder.Refresh(manifest->file());
  }
}

}  // namespace

std::vector<bool> CommitRowChange(State& state, const RowChange& change) {
  for (const Input& input : InputsOf(change)) {
    if (input.is_unchanged) NoteHarmless(input.handle, state);
  }
  // Written when they are first needed, and kept for later attempts.
  std::optional<std::map<const Input*, Fields>> vectors;
  const auto vector_of = [&](const Input& input) {
    if (!vectors) vectors = WriteVectorsOf(state, change);
    return vectors->at(&input);
  };
  std::vector<bool> committed(change.groups.size());
  const auto draft = [&] {
    RowChangeDraft attempt(state, change);
    for (size_t i = 0; i < committed.size(); ++i) {
      committed[i] = attempt.IsConflictFree(change.groups[i]);
      if (committed[i]) attempt.Add(change.groups[i], vector_of);
    }
    return attempt.Finish();
  };
  state.Commit(draft, IfDefinitionChanges::kGoOn);
  return committed;
}

bool NeedsManifestRewrite(const State& state, SmallManifests small) {
  SnapshotBuilder builder(state);
  DraftManifestRewrite(state, small, builder);
  return !builder.is_empty();
}

bool CommitManifestRewrite(State& state, SmallManifests small) {
  bool changes = false;
  const auto draft = [&]() -> std::optional<Updates> {
    SnapshotBuilder builder(state);
    DraftManifestRewrite(state, small, builder);
    if (builder.is_empty()) return std::nullopt;
    changes = true;
    return builder.Finish("replace", {});
  };
  state.Commit(draft, IfDefinitionChanges::kGoOn);
  // The first commit leaves DELETED entries for the delete files that it drops. Those can hold row
  // values, and so need a second commit.
  if (changes) state.Commit(draft, IfDefinitionChanges::kGoOn);
  return changes;
}

void CommitAppend(State& state, const std::vector<NewFile>& files) {
  state.Commit([&] {
    const Metadata& table = *state.table;
    const ManifestKind kind{.spec_id = table.spec_id,
                            .partition_type = NewPartitionType(table.specs.at(table.spec_id))};
    SnapshotBuilder builder(state);
    for (const NewFile& added : files) {
      Datum::Items partition;
      for (const PartitionField& field : table.specs.at(table.spec_id)) {
        const auto value =
            field.transform == "void"
                ? std::nullopt
                : added.partition.at(table.FindFieldEver(field.source_id).at(0)->name);
        partition.emplace_back();
        if (value)
          partition.back() = std::holds_alternative<int64_t>(*value)
                                 ? Datum{std::get<int64_t>(*value)}
                                 : Datum{std::get<std::string>(*value)};
      }
      Fields file = DescribeFile(table, added.file, Spelled(table, added.file.location));
      file[id::kPartition] = {std::move(partition)};
      builder.Add(kind, Content::kData, std::move(file));
    }
    return builder.Finish("append", {});
  });
}

}  // namespace lakesweep::iceberg
