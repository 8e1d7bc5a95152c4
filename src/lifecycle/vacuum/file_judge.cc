#include "lifecycle/vacuum/file_judge.h"

#include <ranges>

#include "lifecycle/vacuum/clones.h"
#include "lifecycle/vacuum/vacuum_sources.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

// Another writer's work in progress looks like an orphan.
Duration OrphanMinAge(const Table& table, const Context& context) {
  if (!context.settings.check_retention) return Duration(0);
  return context.settings.orphan_min_age.value_or(
      IntervalProperty(table.info().properties, property::kOrphanMinAge)
          .value_or(std::chrono::days(3)));
}

}  // namespace

FileJudge::FileJudge(const Table& table, const Context& context, FileLedger ledger, Instant now,
                     Duration retention)
    : context_(context),
      root_(table.info().root),
      hidden_(table.hidden_names()),
      ledger_(std::move(ledger)),
      boundary_(context.store, root_, hidden_),
      now_(now),
      retention_(retention),
      orphan_age_(std::max(retention, OrphanMinAge(table, context))) {
  if (ledger_.refusal) throw Error(*ledger_.refusal);
}

void FileJudge::List(const HiddenNames& left_out, bool with_versions,
                     const std::function<void(ObjectInfo)>& report) {
  // The entries of the live files that are there.
  std::deque<const LedgerEntry*> seen;
  ListTable(root_, left_out, context_, with_versions, [&](ObjectInfo object) {
    const std::string& key = object.key;
    boundary_.Observe(object);
    const LedgerEntry* entry = ledger_.files.Find(key);
    if (!object.deleted && entry != nullptr && entry->state == LedgerEntry::State::kLive)
      seen.push_back(entry);
    if (boundary_.IsMisplacedMetadata(key) && entry == nullptr) {
      orphans_in_doubt_ = Format("{} may be another table's", NameOf(key));
    }
    report(std::move(object));
  });
  std::ranges::sort(seen);
  for (const auto& [key, entry] : ledger_.files) {
    if (entry.state != LedgerEntry::State::kLive || std::ranges::binary_search(seen, &entry))
      continue;
    // A live file that was not listed may be a listed one under another spelling.
    doubtful_names_.emplace(NameOf(key));
    if (!orphans_in_doubt_ && !context_.store.Stat(root_.Child(key)))
      orphans_in_doubt_ = "a live file is missing, so the log may not match the folder";
  }
}

void FileJudge::Probe(const ObjectList& objects) {
  // One for each folder will do.
  std::map<std::string, ObjectInfo> by_folder;
  for (const ObjectInfo& object : objects.objects())
    by_folder.try_emplace(object.key.substr(0, object.key.rfind('/') + 1), object);
  boundary_.Probe(by_folder | std::views::values | std::ranges::to<std::vector>());
}

void FileJudge::Settle() {
  needed_by_clones_ = ReadClonesNeeds(root_, context_);
  // An outside path may be this very folder under another mount or scheme.
  for (const Location& file : ledger_.borrowed) doubtful_names_.emplace(file.name());
  if (boundary_.root_is_shared()) orphans_in_doubt_ = "an Iceberg table shares the folder";
  if (ledger_.orphans_in_doubt) orphans_in_doubt_ = ledger_.orphans_in_doubt;
  if (ledger_.forgotten_until > now_ - retention_)
    orphans_in_doubt_ = "the log no longer says when they were removed";
}

Judgement FileJudge::JudgeByAge(const ObjectInfo& object) const {
  using enum Judgement::Reason;
  using State = LedgerEntry::State;
  if (object.kind == ObjectKind::kEmptyFolder) return {kNone, false, object.modified, now_};
  if (object.kind != ObjectKind::kFile) return {kLive};
  const LedgerEntry* known = ledger_.files.Find(object.key);
  if (known == nullptr) {
    const Instant clears = object.modified + orphan_age_;
    return {clears < now_ ? kNone : kRetention, false, object.modified, clears};
  }
  const LedgerEntry& entry = *known;
  if (entry.is_needed())
    return {entry.state == State::kLive ? kLive : kPinned, true, object.modified};
  const Instant since = entry.state == State::kRemoved ? entry.since : object.modified;
  return {since + retention_ <= now_ ? kNone : kRetention, true, since, since + retention_};
}

Judgement FileJudge::Judge(const ObjectInfo& object) const {
  using enum Judgement::Reason;
  const Judgement by_age = JudgeByAge(object);
  const auto kept = [&](Judgement::Reason reason, std::string_view doubt = "") {
    return Judgement{reason, by_age.is_named, by_age.since, std::nullopt, doubt};
  };
  if (by_age.is_named && !by_age.clears) return by_age;
  if (boundary_.IsForeign(object.key)) return kept(kOtherTable);
  if (hidden_.HidesPath(object.key)) return kept(kHidden);
  if (object.kind != ObjectKind::kFile) return by_age;
  const std::string name(NameOf(object.key));
  if (MayBeAlias(name)) return kept(kDoubt, "the table uses a file of the same name");
  if (needed_by_clones_.contains(name)) return kept(kClone);
  if (!by_age.is_named && orphans_in_doubt_) return kept(kDoubt, *orphans_in_doubt_);
  return by_age;
}

GarbageList FileJudge::Release(ObjectList objects,
                               const std::function<void(const Judgement&)>& keep) const {
  objects.EraseIf([&](const ObjectInfo& object) {
    const Judgement judgement = Judge(object);
    if (judgement.reason != Judgement::Reason::kNone) keep(judgement);
    return judgement.reason != Judgement::Reason::kNone;
  });
  objects.SortByKey();
  GarbageList garbage;
  garbage.list_ = std::move(objects);
  return garbage;
}

std::map<Location, GarbageList> FileJudge::ReleaseOutsideRoot() const {
  const auto& files = ledger_.due_elsewhere;
  std::vector<std::optional<ObjectInfo>> found(files.size());
  ParallelFor(files.size(), context_.store.traits(root_).concurrency,
              [&](size_t i) { found[i] = context_.store.Stat(files[i]); });
  std::map<Location, GarbageList> garbage;
  for (const auto& [file, stored] : std::views::zip(files, found)) {
    if (stored && stored->kind == ObjectKind::kFile && !MayBeAlias(stored->key))
      garbage[file.Parent()].list_.Add({.key = stored->key, .size = stored->size});
  }
  return garbage;
}

}  // namespace lakesweep
