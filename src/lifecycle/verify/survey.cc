#include "lifecycle/verify/survey.h"

#include <set>

#include "base/text.h"
#include "lifecycle/vacuum/file_judge.h"
#include "lifecycle/vacuum/object_versions.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

using Reason = Judgement::Reason;

class Surveyor {
 public:
  Surveyor(const Table& table, std::span<const LiveFile> data_files, const Context& context)
      : table_(table),
        context_(context),
        root_(table.info().root),
        now_(context.clock.Now()),
        judge_(table, context, table.ReadWholeLedger(now_ - table.file_retention()), now_,
               table.file_retention()),
        versioning_(context.store.ReadVersioning(root_)) {
    for (const LiveFile& file : data_files) {
      const Location& location = file.scan.location;
      data_files_.insert(location);
      // The ledger knows it by the name that links lead to.
      if (!location.RelativeTo(root_)) data_files_.insert(context.store.Canonical(location));
    }
  }

  Survey Take() {
    // Unlike a vacuum, this enters hidden folders. The format accounts for its log.
    HiddenNames log{.visible_prefixes = {"_", "."}};
    if (log_ != nullptr) log.also_hidden.emplace_back(log_->log_folder());
    std::vector<ObjectInfo> objects;
    judge_.List(log, CanListVersions(versioning_), [&](ObjectInfo object) {
      if (object.kind != ObjectKind::kFolder) objects.push_back(std::move(object));
    });
    judge_.Settle();
    const TableBoundary& boundary = judge_.boundary();
    int64_t links = 0;
    for (const ObjectInfo& object : objects) {
      const Judgement judgement = judge_.Judge(object);
      if (judgement.reason == Reason::kOtherTable && !judgement.is_named) continue;
      if (object.kind == ObjectKind::kSpecial) {
        ++links;
      } else {
        Consider(object, judgement);
      }
    }
    for (auto& [folder, disposition] : bare_folders_) {
      if (!filled_folders_.contains(folder))
        survey_.remnants.push_back({disposition, std::string(NameOf(folder))});
    }
    const FileLedger& ledger = judge_.ledger();
    for (const Location& file : ledger.borrowed)
      ConsiderOutside(file, {Place::kRemovedFiles, now_, now_ + table_.file_retention()});
    for (const Location& file : ledger.due_elsewhere)
      ConsiderOutside(file, {Place::kRemovedFiles, now_, now_});
    for (const Location& file : ledger.imported) ConsiderOutside(file, {Place::kImportedFiles});
    if (links == 0 && !boundary.foreign().empty()) {
      survey_.findings.push_back(
          Unchecked(Format("{} inside this one's folder, perhaps a copy",
                           Count(std::ssize(boundary.foreign()), "other table")),
                    "Move it elsewhere, and check it by itself."));
    }
    if (links > 0) {
      survey_.findings.push_back(
          Unchecked(Format("{} not followed", Count(links, "link or special file")),
                    "Move what they lead to into the table's folder, or remove them."));
    }
    ConsiderStore();
    survey_.remarks = ledger.remarks;
    return std::move(survey_);
  }

 private:
  void Consider(const ObjectInfo& file, const Judgement& judgement) {
    const Location location = root_.Child(file.key);
    const bool is_data = data_files_.contains(location);
    const FileContent content = ContentOf(table_, location, file.size);
    const Disposition disposition = DispositionOf(file, judgement);
    if (file.kind == ObjectKind::kFile && !file.key.starts_with("_lakesweep/"))
      ++survey_.files_listed;
    if (is_data && !file.deleted)
      survey_.stored_sizes[file.key] = file.versions.size() > 1 ? -1 : file.size;
    if (!file.deleted)
      ConsiderFolders(file, is_data || content == FileContent::kRows, disposition.clears);
    if (content == FileContent::kNoValues) {
      if (const auto checkpoint = CheckpointOf(location)) survey_.checkpoints.insert(*checkpoint);
      return;
    }
    if (content == FileContent::kMetadata) {
      old_metadata_ += file.deleted ? 1 : 0;
      // The format accounts for the metadata that it names.
      if (judgement.is_named || file.deleted) return;
      const Place place = disposition.clears ? Place::kMetadata : disposition.place;
      return survey_.remnants.push_back({{place, disposition.since, disposition.clears}});
    }
    if (!is_data && !file.deleted) Add({location}, disposition);
    for (const ObjectVersion& version : file.versions) {
      if (version.is_current || version.is_delete_marker) continue;
      const bool goes = !is_data && DeletesVersions(table_, context_);
      Add({location, version.id},
          {Place::kOldVersions, disposition.since, goes ? disposition.clears : std::nullopt});
    }
  }

  void ConsiderOutside(const Location& file, const Disposition& disposition) {
    if (data_files_.contains(file) || ContentOf(table_, file, 1) != FileContent::kRows ||
        !outside_.insert(file).second || !context_.store.Stat(file))
      return;
    Add({file}, disposition);
  }

  // A partition's folder that has no rows left still spells out its value.
  void ConsiderFolders(const ObjectInfo& object, bool holds_rows, std::optional<Instant> clears) {
    std::string_view folder = object.key;
    for (bool is_folder = object.kind != ObjectKind::kFile;; is_folder = true) {
      if (is_folder && NameOf(folder).contains('=')) {
        if (holds_rows && !filled_folders_.emplace(folder).second) return;
        if (!holds_rows) {
          auto& latest =
              bare_folders_.try_emplace(std::string(folder), Place::kFolderNames, now_, clears)
                  .first->second.clears;
          latest = latest && clears ? std::max(latest, clears) : std::nullopt;
        }
      }
      if (!folder.contains('/')) return;
      folder = folder.substr(0, folder.rfind('/'));
    }
  }

  Disposition DispositionOf(const ObjectInfo& file, const Judgement& judgement) {
    const Instant since = judgement.since;
    switch (judgement.reason) {
      case Reason::kLive:
        return {Place::kDeleteFiles, since, now_ + table_.file_retention()};
      case Reason::kPinned:
        return {Place::kTagsAndBranches, since};
      case Reason::kClone:
        return {Place::kClones, since};
      case Reason::kHidden:
        return {Place::kHiddenFolders, since};
      default:
        break;
    }
    Place place = judgement.is_named ? Place::kRemovedFiles : Place::kOrphans;
    const auto* feed = table_.Find<ChangeFeed>();
    if (feed != nullptr && feed->IsChangeFile(file.key)) place = Place::kChangeFeed;
    if (judgement.reason == Reason::kDoubt) survey_.doubts[place] = judgement.doubt;
    return {place, since,
            judgement.clears.transform([&](Instant time) { return std::max(now_, time); })};
  }

  void ConsiderStore() {
    if (const auto kept = DescribeVersioning(versioning_, /*deletes_versions=*/true)) {
      survey_.findings.push_back(Unchecked(
          *kept, "Turn soft delete off, and allow reading the bucket's versioning settings."));
    }
    if (!versioning_.versions) return;
    if (log_ != nullptr) {
      for (const ObjectInfo& file :
           context_.store.ListFolder(root_.Child(log_->log_folder()), {.with_versions = true}))
        old_metadata_ += file.deleted && file.size > 0 ? 1 : 0;
    }
    if (old_metadata_ == 0) return;
    survey_.findings.push_back(
        {.place = Place::kMetadata,
         .files = old_metadata_,
         .reason = "versioning keeps deleted metadata files",
         .clears = DeletesVersions(table_, context_) ? std::optional(now_) : std::nullopt,
         .remedy = Format("Set {} to true, then run a pass and VACUUM FULL.",
                          property::kDeleteVersions)});
  }

  void Add(NonLiveFile candidate, const Disposition& disposition) {
    survey_.non_live.push_back(std::move(candidate));
    survey_.dispositions.push_back(disposition);
  }

  const Table& table_;
  const TransactionLog* log_ = table_.Find<TransactionLog>();
  const Context& context_;
  Location root_;
  Instant now_;
  FileJudge judge_;
  BucketVersioning versioning_;
  std::set<Location> data_files_;
  std::set<Location> outside_;
  // Folders named `column=value`: those that have rows below them, and those that have other
  // things.
  std::set<std::string, std::less<>> filled_folders_;
  std::map<std::string, Disposition> bare_folders_;
  int64_t old_metadata_ = 0;
  Survey survey_;
};

}  // namespace

Survey Survey::Take(const Table& table, std::span<const LiveFile> data_files,
                    const Context& context) {
  return Surveyor(table, data_files, context).Take();
}

}  // namespace lakesweep
