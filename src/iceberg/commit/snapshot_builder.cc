#include "iceberg/commit/snapshot_builder.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "base/uuid.h"
#include "iceberg/metadata/snapshot_totals.h"

namespace lakesweep::iceberg {
namespace {

int64_t NewSnapshotId() {
  const auto halves = std::bit_cast<std::array<int64_t, 2>>(Uuid::Random().bytes);
  return (halves[0] ^ halves[1]) & INT64_MAX;
}

std::string KeyOf(const ManifestKind& kind) {
  return DumpJson({kind.spec_id, kind.holds_deletes, kind.partition_type});
}

}  // namespace

Json MoveMain(const Metadata& table, int64_t snapshot) {
  Json update = table.json["refs"].value(kMain, Json::object());
  update.update({{"action", "set-snapshot-ref"},
                 {"ref-name", kMain},
                 {"type", "branch"},
                 {"snapshot-id", snapshot}});
  return update;
}

SnapshotBuilder::SnapshotBuilder(const State& state)
    : state_(state),
      snapshot_{state.store, *state.table, NewSnapshotId(),
                state.table->format_version == 1
                    ? 0
                    : state.table->json.at("last-sequence-number").get<int64_t>() + 1},
      manifests_(state.ListManifests(state.table->current())) {}

void SnapshotBuilder::Add(const ManifestKind& kind, Content content, Fields file) {
  ManifestKind own = kind;
  own.holds_deletes = content != Content::kData;
  auto& group = added_.try_emplace(KeyOf(own), own, std::vector<NewEntry>()).first->second;
  Count(group.second.emplace_back(Entry{.content = content}, std::move(file)));
}

void SnapshotBuilder::Count(const NewEntry& changed) {
  const auto count = [&](const char* total, int64_t amount) {
    auto& [added, removed] = changes_[total];
    (changed.entry.status == EntryStatus::kAdded ? added : removed) += amount;
  };
  constexpr std::array kRows = {"records", "position-deletes", "equality-deletes"};
  count(changed.entry.content == Content::kData ? "data-files" : "delete-files", 1);
  count(kRows.at(std::to_underlying(changed.entry.content)),
        changed.file.at(id::kRecords).number());
  count("files-size",
        changed.file.at(changed.file.contains(id::kContentSize) ? id::kContentSize : id::kSize)
            .number());
}

// Returns the manifest as the new snapshot will list it, or nullopt if it is no longer needed.
std::optional<ManifestFile> SnapshotBuilder::Carry(const ManifestFile& file) {
  const auto& counts = file.counts;
  if (counts && counts->live().files == 0) return std::nullopt;
  if (counts && !state_.HasRead(file)) return file;
  const ManifestPtr manifest = state_.Read({&file, 1}).front();
  const auto is_removed = [&](const Entry& entry) { return Removes(entry); };
  if (counts && !refreshed_.contains(file.path) &&
      std::ranges::none_of(manifest->entries(), is_removed))
    return file;
  return Rewrite({&manifest, 1});
}

void SnapshotBuilder::JoinSmallManifests() {
  // The entries of a manifest are all in memory while it is written.
  constexpr size_t kMostEntries = 10'000;
  const int64_t target =
      IntegerProperty(snapshot_.table.properties, "commit.manifest.target-size-bytes", 1, INT64_MAX)
          .value_or(8 << 20);
  std::vector<ManifestFile> small = manifests_;
  std::erase_if(small, [&](const ManifestFile& file) { return file.length >= target / 2; });
  struct Run {
    size_t index = 0;
    size_t entries = 0;
    int64_t bytes = 0;
  };
  std::map<std::string, Run> open;
  for (const ManifestPtr& manifest : state_.Read(small)) {
    Run& run = open.try_emplace(KeyOf(ManifestKind::Of(*manifest)), joins_.size()).first->second;
    if (run.entries + manifest->entries().size() > kMostEntries ||
        run.bytes + manifest->file().length > target)
      run = {joins_.size()};
    if (run.index == joins_.size()) joins_.emplace_back();
    joins_[run.index].push_back(manifest);
    run.entries += manifest->entries().size();
    run.bytes += manifest->file().length;
  }
  std::erase_if(joins_, [](const auto& run) { return run.size() < 2; });
}

std::optional<ManifestFile> SnapshotBuilder::Rewrite(std::span<const ManifestPtr> manifests) {
  std::vector<NewEntry> entries;
  for (const ManifestPtr& manifest : manifests) {
    for (const Entry& entry : manifest->entries()) {
      if (entry.status == EntryStatus::kDeleted) continue;
      NewEntry& kept = entries.emplace_back(entry, manifest->FieldsOf(entry));
      kept.entry.status = Removes(entry) ? EntryStatus::kDeleted : EntryStatus::kExisting;
      if (!Removes(entry)) continue;
      // Other writers detect conflicts by the DELETED entry, so it must stay. Its bounds are row
      // values, so they are dropped.
      for (const int metric : {id::kLowerBounds, id::kUpperBounds}) kept.file.erase(metric);
      Count(kept);
    }
  }
  if (entries.empty()) return std::nullopt;
  return WriteManifest(snapshot_, ManifestKind::Of(*manifests.front()), std::move(entries));
}

Updates SnapshotBuilder::Finish(const std::string& operation, Properties summary) {
  const Metadata& table = snapshot_.table;
  std::vector<ManifestFile> list;
  list.reserve(added_.size() + manifests_.size());
  for (auto& [key, group] : added_)
    list.push_back(WriteManifest(snapshot_, group.first, std::move(group.second)));
  std::set<std::string_view> joined;
  for (const auto& run : joins_) {
    for (const ManifestPtr& manifest : run) joined.insert(manifest->file().path);
    if (auto written = Rewrite(run)) list.push_back(*std::move(written));
  }
  for (const ManifestFile& file : manifests_) {
    if (joined.contains(file.path)) continue;
    if (auto carried = Carry(file)) list.push_back(*std::move(carried));
  }
  const int64_t now =
      std::max(ToMillis(state_.clock.Now()), table.json.at("last-updated-ms").get<int64_t>());
  Json snapshot = {
      {"snapshot-id", snapshot_.id}, {"timestamp-ms", now}, {"schema-id", table.schema_id}};
  if (table.format_version > 1) snapshot["sequence-number"] = snapshot_.sequence;
  if (table.format_version > 2) {
    // The specification's "First Row ID Assignment".
    const int64_t first = table.json.at("next-row-id");
    int64_t next = first;
    for (ManifestFile& file : list) {
      if (!file.holds_deletes && !file.first_row_id)
        file.first_row_id = std::exchange(next, next + file.counts->live().rows);
    }
    snapshot.update({{"first-row-id", first}, {"added-rows", next - first}});
  }

  const Snapshot* parent = table.current();
  if (parent != nullptr) snapshot["parent-snapshot-id"] = parent->id;
  for (const std::string name : {"records", "data-files", "delete-files", "position-deletes",
                                 "equality-deletes", "files-size"}) {
    const auto [added, removed] = changes_[name];
    if (added > 0) summary["added-" + name] = std::to_string(added);
    if (removed > 0)
      summary[(name == "records" || name == "data-files" ? "deleted-" : "removed-") + name] =
          std::to_string(removed);
    const auto before =
        parent == nullptr
            ? 0
            : FindProperty(parent->summary, "total-" + name).and_then(ParseNumber<int64_t>);
    if (before) summary["total-" + name] = std::to_string(*before + added - removed);
  }
  // Counted afresh where that can be done, so that another writer's slip is not handed on.
  for (const auto& [name, total] : TotalsOf(list)) summary["total-" + name] = std::to_string(total);
  summary.insert({{"operation", operation},
                  {"engine-name", "lakesweep"},
                  {"engine-version", LAKESWEEP_VERSION}});
  snapshot["summary"] = summary;
  snapshot["manifest-list"] = WriteManifestList(snapshot_, list);
  return {Json::array({{{"action", "add-snapshot"}, {"snapshot", std::move(snapshot)}},
                       MoveMain(table, snapshot_.id)})};
}

}  // namespace lakesweep::iceberg
