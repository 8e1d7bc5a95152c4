#include "lifecycle/verify/survey.h"

#include <set>

#include "base/text.h"
#include "lifecycle/clones.h"
#include "lifecycle/old_versions.h"
#include "lifecycle/territory.h"
#include "lifecycle/vacuum_plan.h"
#include "lifecycle/vacuum_sources.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

using State = LedgerEntry::State;

class Surveyor {
 public:
  Surveyor(const Table& table, std::span<const LiveFile> data_files, const Context& context)
      : table_(table),
        context_(context),
        root_(table.info().root),
        hidden_(table.hidden_names()),
        now_(context.clock.Now()),
        ledger_(table.ReadWholeLedger(now_ - table.file_retention())),
        needed_by_clones_(ReadClonesNeeds(root_, context)),
        keeping_(context.store.ReadKeeping(root_)) {
    for (const LiveFile& file : data_files) {
      const Location& location = file.recipe.location;
      data_files_.insert(location);
      // The ledger knows it by the name that links lead to.
      if (!location.RelativeTo(root_)) data_files_.insert(context.store.Canonical(location));
    }
  }

  Survey Take() {
    if (ledger_.refusal) throw Error(*ledger_.refusal);
    // Unlike a vacuum, this enters hidden folders.
    HiddenNames metadata = hidden_;
    metadata.visible_prefixes = {"_", "."};
    metadata.also_hidden.append_range(std::array{"_delta_log", "_lakesweep"});
    Territory territory(context_.store, root_, metadata);
    std::vector<ObjectInfo> files;
    int64_t links = 0;
    ListTable(root_, metadata, context_, CanListVersions(keeping_), [&](ObjectInfo object) {
      territory.Observe(object);
      links += object.kind == ObjectKind::kSpecial && territory.Contains(object.key) ? 1 : 0;
      if (object.kind == ObjectKind::kFile) files.push_back(std::move(object));
    });
    for (const ObjectInfo& file : files) {
      if (ledger_.files.contains(file.key) || territory.Contains(file.key)) Consider(file);
    }
    for (const Location& file : ledger_.borrowed)
      ConsiderOutside(file, {Place::kRemovedFiles, now_, now_ + table_.file_retention()});
    for (const Location& file : ledger_.due_elsewhere)
      ConsiderOutside(file, {Place::kRemovedFiles, now_, now_});
    for (const Location& file : ledger_.imported) ConsiderOutside(file, {Place::kImportedFiles});
    if (links == 0 && !territory.foreign().empty()) {
      survey_.findings.push_back(
          Unchecked(Format("{} inside this one's folder, perhaps a copy",
                           Count(std::ssize(territory.foreign()), "other table")),
                    "Move it elsewhere, and check it by itself."));
    }
    if (links > 0) {
      survey_.findings.push_back(
          Unchecked(Format("{} not followed", Count(links, "link or special file")),
                    "Move what they lead to into the table's folder, or remove them."));
    }
    ConsiderStore();
    survey_.remarks = ledger_.remarks;
    return std::move(survey_);
  }

 private:
  void Consider(const ObjectInfo& file) {
    ++survey_.files_listed;
    const Location location = root_.Child(file.key);
    const bool is_data = data_files_.contains(location);
    if (is_data && !file.deleted)
      survey_.stored_sizes[file.key] = file.versions.size() > 1 ? -1 : file.size;
    if (!MayHoldRows(table_, location, file.size)) {
      old_metadata_ += file.deleted && file.size > 0 && file.key.ends_with(".avro") ? 1 : 0;
      return;
    }
    const Standing standing = StandingOf(file);
    if (!is_data && !file.deleted) Add({location}, standing);
    for (const ObjectVersion& version : file.versions) {
      if (version.is_current || version.is_delete_marker) continue;
      const bool goes = !is_data && DeletesVersions(table_, context_);
      Add({location, version.id},
          {Place::kOldVersions, standing.since, goes ? standing.clears : std::nullopt});
    }
  }

  void ConsiderOutside(const Location& file, const Standing& standing) {
    if (data_files_.contains(file) || !MayHoldRows(table_, file, 1) ||
        !outside_.insert(file).second || !context_.store.Stat(file))
      return;
    Add({file}, standing);
  }

  Standing StandingOf(const ObjectInfo& file) const {
    const Duration retention = table_.file_retention();
    const auto known = ledger_.files.find(file.key);
    const bool is_named = known != ledger_.files.end();
    const Instant since =
        is_named && known->second.state == State::kRemoved ? known->second.since : file.modified;
    const auto segments = Split(file.key, '/');
    if (is_named && known->second.state == State::kLive)
      return {Place::kDeleteFiles, since, now_ + retention};
    if (is_named && known->second.state == State::kKept) return {Place::kTagsAndBranches, since};
    if (needed_by_clones_.contains(std::string(segments.back()))) return {Place::kClones, since};
    if (hidden_.HidesPath(file.key)) return {Place::kHiddenFolders, since};
    const Place place = is_named ? Place::kRemovedFiles : Place::kOrphans;
    const Duration wait =
        is_named ? retention : std::max(retention, OrphanMinAge(table_, context_));
    if (!is_named && ledger_.orphans_in_doubt) return {place, since};
    return {segments.front() == "_change_data" ? Place::kChangeFeed : place, since,
            std::max(now_, since + wait)};
  }

  void ConsiderStore() {
    if (keeping_.soft_delete || (keeping_.unknown && !keeping_.versions)) {
      survey_.findings.push_back(
          Unchecked(DescribeKeeping({.soft_delete = keeping_.soft_delete,
                                     .unknown = keeping_.unknown && !keeping_.versions},
                                    true)
                        .value_or(""),
                    "Turn soft delete off, and allow reading the bucket's versioning settings."));
    }
    if (!keeping_.versions) return;
    for (const ObjectInfo& file :
         context_.store.ListFolder(root_.Child("_delta_log"), {.with_versions = true}))
      old_metadata_ += file.deleted && file.size > 0 ? 1 : 0;
    if (old_metadata_ == 0) return;
    survey_.findings.push_back(
        {.place = Place::kMetadata,
         .files = old_metadata_,
         .reason = "versioning keeps deleted metadata files",
         .clears = DeletesVersions(table_, context_) ? std::optional(now_) : std::nullopt,
         .remedy = Format("Set {} to true, then run a pass and VACUUM FULL.",
                          property::kDeleteVersions)});
  }

  void Add(Stray stray, const Standing& standing) {
    survey_.strays.push_back(std::move(stray));
    survey_.standings.push_back(standing);
  }

  const Table& table_;
  const Context& context_;
  Location root_;
  HiddenNames hidden_;
  Instant now_;
  FileLedger ledger_;
  std::unordered_set<std::string> needed_by_clones_;
  Keeping keeping_;
  std::set<Location> data_files_;
  std::set<Location> outside_;
  int64_t old_metadata_ = 0;
  Survey survey_;
};

}  // namespace

Survey Survey::Take(const Table& table, std::span<const LiveFile> data_files,
                    const Context& context) {
  return Surveyor(table, data_files, context).Take();
}

}  // namespace lakesweep
