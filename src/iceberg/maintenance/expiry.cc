#include "iceberg/maintenance/expiry.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "iceberg/maintenance/journal.h"
#include "iceberg/maintenance/lingering_values.h"
#include "iceberg/maintenance/retention.h"

namespace lakesweep::iceberg {
namespace {

using Claim = LedgerEntry::State;

constexpr std::array kStatisticsLists = {"statistics", "partition-statistics"};
// For a file whose time of removal is not known.
constexpr LedgerEntry kPastRetention{Claim::kRemoved, Instant()};

bool IsDue(const LedgerEntry& entry, Instant cutoff) {
  return entry.state == Claim::kRemoved && (entry.since <= cutoff || entry == kPastRetention);
}

// The highest-precedence LedgerEntry of each file, by canonical location.
class Claims {
 public:
  Claims(const State& state, const Metadata& table)
      : store_(state.store), root(store_.Canonical(ToLocation(table.location))) {}

  // Returns whether the file had no entry before.
  bool Add(const std::string& path, LedgerEntry entry) {
    const Location file = ToLocation(path);
    const auto [folder, is_new_folder] = folders_.try_emplace(file.Parent());
    if (is_new_folder) folder->second = store_.Canonical(folder->first);
    // Symbolic links below the root are left unresolved: the vacuum handles those.
    const auto [known, is_new] =
        files.try_emplace(file.RelativeTo(root) ? file : folder->second.Child(file.name()), entry);
    known->second = std::max(known->second, entry);
    return is_new;
  }

 private:
  ObjectStore& store_;
  std::map<Location, Location> folders_;

 public:
  Location root;
  std::map<Location, LedgerEntry> files;
};

// Returns the table's data folder and metadata folder.
std::array<Location, 2> OwnFolders(const State& state) {
  return {state.store.Canonical(ToLocation(state.table->DataFolder())),
          state.store.Canonical(ToLocation(state.table->MetadataFolder()))};
}

bool IsIn(const Location& file, std::span<const Location> folders) {
  return std::ranges::any_of(
      folders, [&](const Location& folder) { return file.RelativeTo(folder).has_value(); });
}

// Each file in `metadata-log`, with the time at which it was replaced.
std::vector<std::pair<std::string, Instant>> LoggedFiles(const Metadata& table) {
  std::vector<std::pair<std::string, Instant>> files;
  const Json& log = table.json["metadata-log"];
  files.reserve(log.size());
  for (size_t i = 0; i < log.size(); ++i) {
    files.emplace_back(log[i].at("metadata-file"),
                       FromMillis(i + 1 < log.size() ? log[i + 1].at("timestamp-ms")
                                                     : table.json.at("last-updated-ms")));
  }
  return files;
}

// The snapshots, refs, metadata files and statistics files that a vacuum expires.
struct Expiry {
  static Expiry Decide(const State& state, Instant cutoff);

  Retention retention;
  // The `metadata-log` files that had been replaced by this time expire.
  std::optional<Instant> forget_files_until;
  // The expiring statistics files, by list (see kStatisticsLists) and snapshot id.
  std::set<std::pair<std::string, int64_t>> statistics;
};

Expiry Expiry::Decide(const State& state, Instant cutoff) {
  const Metadata& table = *state.table;
  Expiry expiry{Retention::Decide(table, cutoff, state.clock.Now())};
  for (const std::string list : kStatisticsLists) {
    for (const Json& file : table.json[list]) {
      const int64_t id = file.at("snapshot-id");
      // Another tool may have expired a snapshot and left its statistics.
      const bool is_gone = expiry.retention.expired.contains(id) || !table.snapshots.contains(id);
      if (is_gone || (list != "statistics" && &table.snapshots.at(id) == table.current() &&
                      JudgePartitionStatistics(state, file.at("statistics-path")) ==
                          PartitionStatistics::kStale))
        expiry.statistics.emplace(list, id);
    }
  }
  // `metadata-log` is trimmed when snapshots expire. If none do, or if the catalog maintains the
  // log, its files expire only if they hold row values that would otherwise stay.
  const auto min_age = state.operations->metadata_min_age();
  const Instant limit = std::min(cutoff, state.clock.Now() - min_age.value_or(Duration(0)));
  std::vector<std::string> old;
  for (auto& [file, replaced] : LoggedFiles(table)) {
    if (replaced <= limit) old.push_back(std::move(file));
  }
  if ((min_age && !expiry.retention.expired.empty()) ||
      !std::ranges::all_of(ReadLingeringValues(state, old), &LingeringValues::empty))
    expiry.forget_files_until = limit;
  return expiry;
}

void ClaimMetadata(const State& state, const Metadata& table, const Expiry& expiry,
                   Claims& claims) {
  const auto claim = [&](const std::string& path, bool goes) {
    claims.Add(path, goes ? kPastRetention : LedgerEntry{Claim::kKept});
  };
  if (!table.file.empty()) claim(table.file, false);
  for (const std::string& path : state.operations->ReadPinnedFiles(table)) claim(path, false);
  claim(table.MetadataFolder() + "/version-hint.text", false);
  for (const char* list : kStatisticsLists) {
    for (const Json& file : table.json[list])
      claim(file.at("statistics-path"),
            expiry.statistics.contains({list, file.at("snapshot-id").get<int64_t>()}));
  }
  for (const auto& [file, replaced] : LoggedFiles(table))
    claim(file, replaced <= expiry.forget_files_until);
}

Claims ClaimAll(const State& state, ReachableFiles& reach, const Expiry& expiry,
                const Journal& journal, std::vector<std::string>& remarks) {
  const Metadata& table = *state.table;
  const Retention& retention = expiry.retention;
  Claims claims(state, table);
  using enum ReachableFiles::IfUnreadable;
  std::set<const ManifestFile*> visited;
  int64_t first_claims = 0;
  const auto claim = [&](int64_t snapshot, LedgerEntry entry) {
    reach.Visit(table.snapshots.at(snapshot), visited,
                [&](const std::string& path, ReachableFiles::Kind kind) {
                  if (claims.Add(path, entry) && kind == ReachableFiles::Kind::kRows)
                    ++first_claims;
                });
  };
  // Highest precedence first, since each manifest is visited only once.
  if (table.current() != nullptr) {
    reach.Read(state, table, {&table.current()->id, 1}, kFail);
    claim(table.current()->id, {Claim::kLive});
  }
  for (const auto& [reason, snapshots] : retention.pinned) {
    reach.Read(state, table, std::vector(std::from_range, snapshots), kFail);
    first_claims = 0;
    for (const int64_t id : snapshots) claim(id, {Claim::kKept});
    if (first_claims > 0)
      remarks.push_back(Format("{} keeps {} that main does not have, with any expired rows in them",
                               reason, Count(first_claims, "file")));
  }
  for (const auto& [removed, if_unreadable] :
       {std::pair(&retention.retained, kFail), std::pair(&retention.expired, kPassOver)}) {
    std::vector ids(std::from_range, *removed | std::views::keys);
    reach.Read(state, table, ids, if_unreadable);
    std::ranges::sort(ids, std::greater(), [&](int64_t id) { return removed->at(id); });
    for (const int64_t id : ids) claim(id, {Claim::kRemoved, removed->at(id)});
  }
  ClaimMetadata(state, table, expiry, claims);
  for (const std::string& path : journal.paths()) claims.Add(path, kPastRetention);
  return claims;
}

// Whether either end of a metadata file gives this id. Writers put it at one of them, and a table
// can have thousands of such files, each of which lists all snapshots.
bool StatesUuid(ObjectReader& file, const std::string& uuid) {
  static const RE2 kUuid(R"re([{,]\s*"table-uuid"\s*:\s*"([^"]*)")re");
  const int64_t length = std::min<int64_t>(file.size(), 512);
  return std::ranges::any_of(std::array{int64_t{0}, file.size() - length}, [&](int64_t offset) {
    std::string stated;
    return RE2::PartialMatch(file.Read(offset, length), kUuid, &stated) && stated == uuid;
  });
}

// Classifies the metadata files that are not in `metadata-log`: this table's older ones, and those
// of another table that shares the folder.
void ClaimUnloggedMetadata(const State& state, const Location& folder, Instant cutoff,
                           Claims& claims, FileLedger& ledger) {
  const Metadata& table = *state.table;

  std::vector<ObjectInfo> files = state.store.ListFolder(folder);
  std::erase_if(files, [&](const ObjectInfo& file) {
    return !file.key.contains(".metadata.json") || file.key.starts_with('.') ||
           claims.files.contains(folder.Child(file.key));
  });
  const Json& log = table.json["metadata-log"];
  const auto oldest =
      MetadataNumber(log.empty() ? table.file : log[0].at("metadata-file").get<std::string>());
  std::vector<std::optional<std::string>> owners(files.size());
  ParallelFor(files.size(), ReadersFor(state), [&](size_t i) {
    try {
      const Location file = folder.Child(files[i].key);
      const bool is_ours =
          MetadataNumber(files[i].key) < oldest && StatesUuid(*state.store.Open(file), table.uuid);
      owners[i] = is_ours ? table.uuid : Metadata::Read(state.store, file.ToString())->uuid;
    } catch (const Error& error) {
      if (IsStoreTrouble(error) || error.cause() == ErrorCause::kObjectArchived) throw;
      // An unfinished file is an orphan. A file that we refuse to read may be another table's.
      if (error.kind() == ErrorKind::kRefused) owners[i] = "";
    }
  });
  const Instant replaced =
      FromMillis(log.empty() ? table.json.at("last-updated-ms") : log[0].at("timestamp-ms"));
  const Instant limit = std::min(
      cutoff, state.clock.Now() - state.operations->metadata_min_age().value_or(Duration(0)));
  for (size_t i = 0; i < files.size(); ++i) {
    const auto number = MetadataNumber(files[i].key);
    if (owners[i] && owners[i] != table.uuid) {
      ledger.orphans_in_doubt =
          Format("another table shares the folder, as {} shows", files[i].key);
    } else if (owners[i] && !table.file.empty() && number > MetadataNumber(table.file)) {
      ledger.orphans_in_doubt = Format(
          "{} is newer than the catalog's metadata, so the table may have moved to another catalog",
          files[i].key);
    } else if (owners[i] && number && number < oldest) {
      claims.Add(folder.Child(files[i].key).ToString(),
                 replaced <= limit ? kPastRetention : LedgerEntry{Claim::kKept});
    }
  }
}

std::optional<Error> FindRefusal(const Metadata& table) {
  if (table.properties.contains("nessie.commit.id")) {
    return Refused("ICEBERG_GC_DISABLED",
                   "Nessie shows only one snapshot, and its other branches may need any file, so "
                   "none may be deleted: expired rows stay in storage until Nessie's own garbage "
                   "collector takes them.");
  }
  if (BoolProperty(table.properties, "gc.enabled") != false) return std::nullopt;
  return Refused("ICEBERG_GC_DISABLED",
                 "gc.enabled is false, so its files may belong to others and none may be deleted: "
                 "expired rows stay in storage. Set it to true if they are the table's alone.");
}

}  // namespace

HiddenNames HiddenNamesOf(const Metadata& table) {
  HiddenNames names{.owns_metadata_folder = true};
  for (const PartitionField& field : table.specs | std::views::values | std::views::join)
    names.visible_prefixes.push_back(field.name + "=");
  return names;
}

FileLedger ReadLedger(const State& state, ReachableFiles& reach, Instant cutoff,
                      LedgerScope scope) {
  const Metadata& table = *state.table;
  if (auto refusal = FindRefusal(table)) return {.refusal = std::move(refusal)};
  const Expiry expiry = Expiry::Decide(state, cutoff);
  FileLedger ledger{.expiring_versions = std::ssize(expiry.retention.expired)};
  const Location root = state.store.Canonical(ToLocation(table.location));
  const Journal journal = Journal::OfExpiring(state);
  if (journal.is_damaged())
    ledger.remarks.push_back(
        Format("{} is damaged, so any files that it listed go as orphans", journal.file().name()));
  if (scope == LedgerScope::kSinceLastVacuum && table.snapshots.size() <= 1 &&
      journal.paths().empty() && !expiry.forget_files_until && expiry.statistics.empty())
    return ledger;

  Claims claims = ClaimAll(state, reach, expiry, journal, ledger.remarks);
  const auto own_folders = OwnFolders(state);
  for (const Location& folder : std::set{own_folders[1], root.Child("metadata")}) {
    if (scope == LedgerScope::kAllHistory)
      ClaimUnloggedMetadata(state, folder, cutoff, claims, ledger);
  }
  // A vacuum does not look into such a folder, or takes it for another table's.
  const HiddenNames hidden = HiddenNamesOf(table);
  const auto is_out_of_sight = [&](std::string_view key) {
    return key.contains("/metadata/") || hidden.HidesPath(key);
  };

  for (const auto& [file, entry] : claims.files) {
    const auto key = file.RelativeTo(root);
    const bool is_due = IsDue(entry, cutoff);
    if (key && !(is_due && IsIn(file, own_folders) && is_out_of_sight(*key))) {
      ledger.files.Claim(*key, entry);
    } else if (!is_due) {
      if (file.store() != root.store() && file.key().starts_with(root.key() + "/")) {
        ledger.refusal = Refused("ICEBERG_PATH_MISMATCH",
                                 "{} may be a file of the table's folder {} under another name, so "
                                 "what is in use cannot be told.",
                                 file, root);
      }
      ledger.borrowed.push_back(file);
    } else if (IsIn(file, own_folders)) {
      ledger.due_elsewhere.push_back(file);
    } else {
      ledger.imported.push_back(file);
    }
  }
  if (!ledger.imported.empty())
    ledger.remarks.push_back(
        Format("{} outside the table's folders stay, since they may be someone else's",
               Count(std::ssize(ledger.imported), "expired file")));
  if (scope == LedgerScope::kAllHistory) {
    const Journal imported = Journal::OfImported(state);
    ledger.imported.append_range(imported.paths() | std::views::transform(ToLocation));
  }
  return ledger;
}

void CommitExpiry(State& state, ReachableFiles& reach, Instant cutoff) {
  state.Commit([&]() -> std::optional<Updates> {
    const Expiry expiry = Expiry::Decide(state, cutoff);
    const Retention& retention = expiry.retention;
    Updates updates;
    if (state.operations->metadata_min_age())
      updates.forget_files_until = expiry.forget_files_until;
    // One id in each update, which is all that some servers take.
    for (const int64_t id : retention.expired | std::views::keys)
      updates.list.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", Json::array({id})}});
    for (const std::string& name : retention.expired_refs)
      updates.list.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});

    for (const auto& [list, id] : expiry.statistics)
      updates.list.push_back({{"action", "remove-" + list}, {"snapshot-id", id}});
    if (updates.list.empty() && !updates.forget_files_until) return std::nullopt;

    const auto own_folders = OwnFolders(state);
    std::vector<std::string> remarks;
    const Journal journal = Journal::OfExpiring(state);
    const Claims claims = ClaimAll(state, reach, expiry, journal, remarks);
    std::set<std::string> due;
    std::set<std::string> imported;
    for (const auto& [file, entry] : claims.files) {
      if (IsDue(entry, cutoff))
        (file.RelativeTo(claims.root) || IsIn(file, own_folders) ? due : imported)
            .insert(file.ToString());
    }
    if (!imported.empty()) {
      const Journal earlier = Journal::OfImported(state);
      imported.insert_range(earlier.paths());
      earlier.Write(imported);
    }
    journal.Write(due);
    return updates;
  });
}

void ForgetExpiry(const State& state, const std::set<Location>& deleted) {
  const Journal expiring = Journal::OfExpiring(state);
  std::set<std::string> paths = expiring.paths();
  std::erase_if(paths, [&](const std::string& path) { return deleted.contains(ToLocation(path)); });
  expiring.Write(paths);

  const Journal imported = Journal::OfImported(state);
  paths = imported.paths();
  for (const std::string& path : FindGonePartitionPaths(state, imported.paths())) paths.erase(path);
  if (!imported.is_damaged()) imported.Write(paths);
}

std::vector<std::string> ReadNeededFiles(const State& state, ReachableFiles& reach) {
  MetadataPtr table = state.table;
  const auto read = [&] {
    Claims claims(state, *table);
    reach.Read(state, *table, std::vector(std::from_range, table->snapshots | std::views::keys),
               ReachableFiles::IfUnreadable::kFail);
    std::set<const ManifestFile*> visited;
    for (const Snapshot& snapshot : table->snapshots | std::views::values) {
      reach.Visit(snapshot, visited, [&](const std::string& path, ReachableFiles::Kind /*kind*/) {
        claims.Add(path, {Claim::kLive});
      });
    }
    // A `metadata-log` that the catalog maintains still lists the files that a vacuum has expired.
    Expiry expiry;
    if (!state.operations->metadata_min_age()) expiry.forget_files_until = Instant::max();
    ClaimMetadata(state, *table, expiry, claims);
    std::vector<std::string> needed;
    for (const auto& [file, entry] : claims.files) {
      if (entry.is_needed())
        needed.emplace_back(file.RelativeTo(claims.root).value_or(file.ToString()));
    }
    return needed;
  };
  // Another vacuum may be ahead of us.
  return RetryIfMissing(read, [&] { table = state.LoadNewest(); });
}

}  // namespace lakesweep::iceberg
