#include "iceberg/expiry.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "iceberg/retention.h"
#include "table/own_files.h"

namespace lakesweep::iceberg {
namespace {

using Claim = LedgerEntry::State;

constexpr std::string_view kJournalName = "expiring.json";
constexpr std::string_view kImportedName = "imported.json";
constexpr std::array kStatisticsLists = {"statistics", "partition-statistics"};
constexpr LedgerEntry kPastRetention{Claim::kRemoved, Instant()};

// The strongest claim on each file, under its one true name.
class Claims {
 public:
  Claims(const State& state, const Metadata& table)
      : store_(state.store), root(store_.Canonical(ToLocation(table.location))) {}

  // Returns whether no claim on it came before.
  bool Add(const std::string& path, LedgerEntry entry) {
    const Location file = ToLocation(path);
    const auto [folder, is_new_folder] = folders_.try_emplace(file.Parent());
    if (is_new_folder) folder->second = store_.Canonical(folder->first);
    // A link below the root is the vacuum's to deal with.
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

// For data and for metadata.
std::array<Location, 2> OwnFolders(const State& state) {
  return {state.store.Canonical(ToLocation(state.table->DataFolder())),
          state.store.Canonical(ToLocation(state.table->MetadataFolder()))};
}

bool IsIn(const Location& file, std::span<const Location> folders) {
  return std::ranges::any_of(
      folders, [&](const Location& folder) { return file.RelativeTo(folder).has_value(); });
}

// Another tool may have expired a snapshot and left its statistics.
bool IsGone(int64_t snapshot, const Metadata& table, const Retention& retention) {
  return retention.expired.contains(snapshot) || !table.snapshots.contains(snapshot);
}

std::vector<std::string> ReadJournal(const State& state, const Location& root,
                                     std::string_view name = kJournalName) {
  const auto journal = ReadOwnFile(state.store, OwnFile(root, name));
  // Another table in this place may have left it.
  if (!journal || journal->value("table", "") != state.table->uuid) return {};
  return journal->at("files");
}

// Once their snapshots have expired, nothing else tells `verify` that these files held the table's
// rows.
void RememberImported(const State& state, const Location& root, std::set<std::string> files) {
  if (files.empty()) return;
  files.insert_range(ReadJournal(state, root, kImportedName));
  WriteOwnFileIfAllowed(state.store, OwnFile(root, kImportedName),
                        {{"table", state.table->uuid}, {"files", files}});
}

void ClaimMetadata(const State& state, const Metadata& table,
                   const std::function<LedgerEntry(int64_t snapshot)>& of_snapshot,
                   std::optional<Instant> forget_until, Claims& claims) {
  if (!table.file.empty()) claims.Add(table.file, {Claim::kKept});
  for (const std::string& path : state.binding->ReadPinnedFiles(table))
    claims.Add(path, {Claim::kKept});
  claims.Add(table.MetadataFolder() + "/version-hint.text", {Claim::kKept});
  for (const char* list : kStatisticsLists) {
    for (const Json& file : table.json[list])
      claims.Add(file.at("statistics-path"), of_snapshot(file.at("snapshot-id")));
  }
  const Json& log = table.json["metadata-log"];
  for (size_t i = 0; i < log.size(); ++i) {
    const Instant replaced = FromMillis(i + 1 < log.size() ? log[i + 1].at("timestamp-ms")
                                                           : table.json.at("last-updated-ms"));
    claims.Add(log[i].at("metadata-file"),
               replaced <= forget_until ? kPastRetention : LedgerEntry{Claim::kKept});
  }
}

std::optional<Instant> ForgetFilesUntil(const State& state, const Retention& retention,
                                        Instant cutoff) {
  // The log is trimmed only along with snapshots, so that an idle table gets no commit.
  if (retention.expired.empty()) return std::nullopt;
  return state.binding->metadata_min_age().transform(
      [&](Duration age) { return std::min(cutoff, state.clock.Now() - age); });
}

Claims ClaimAll(const State& state, Reach& reach, const Retention& retention, Instant cutoff,
                std::vector<std::string>& remarks) {
  const Metadata& table = *state.table;
  Claims claims(state, table);
  std::set<std::string> visited;
  const auto claim = [&](const std::vector<int64_t>& snapshots, LedgerEntry entry,
                         Reach::IfMissing if_missing = Reach::IfMissing::kFail) {
    int64_t first_claims = 0;
    reach.Visit(table, snapshots, if_missing, visited,
                [&](const std::string& path, Reach::Kind kind) {
                  if (claims.Add(path, entry) && kind == Reach::Kind::kRows) ++first_claims;
                });
    return first_claims;
  };
  // From the strongest claim to the weakest, since each manifest is visited once.
  if (table.current() != nullptr) claim({table.current()->id}, {Claim::kLive});
  for (const auto& [reason, snapshots] : retention.pinned) {
    const int64_t files = claim({snapshots.begin(), snapshots.end()}, {Claim::kKept});
    if (files > 0)
      remarks.push_back(Format("{} keeps {} that main does not have, with any expired rows in them",
                               reason, Count(files, "file")));
  }
  std::map<Instant, std::vector<int64_t>, std::greater<>> by_time;
  for (const auto& [id, replaced] : retention.retained) by_time[replaced].push_back(id);
  // This reads the manifests of all of them in one parallel sweep, before each is claimed.
  std::set<std::string> none;
  reach.Visit(table, retention.retained | std::views::keys | std::ranges::to<std::vector>(),
              Reach::IfMissing::kFail, none, [](const auto&, auto) {});
  for (const auto& [replaced, snapshots] : by_time) claim(snapshots, {Claim::kRemoved, replaced});
  claim({retention.expired.begin(), retention.expired.end()}, kPastRetention,
        Reach::IfMissing::kPassOver);
  const auto of_snapshot = [&](int64_t id) {
    return IsGone(id, table, retention) ? kPastRetention : LedgerEntry{Claim::kKept};
  };
  ClaimMetadata(state, table, of_snapshot, ForgetFilesUntil(state, retention, cutoff), claims);
  for (const std::string& path : ReadJournal(state, claims.root)) claims.Add(path, kPastRetention);
  return claims;
}

// Metadata files that the log has let go, and those of a neighbour.
void ClaimUnloggedMetadata(const State& state, const Location& folder, Instant cutoff,
                           Claims& claims, FileLedger& ledger) {
  const Metadata& table = *state.table;

  std::vector<ObjectInfo> files = state.store.ListFolder(folder);
  std::erase_if(files, [&](const ObjectInfo& file) {
    return !file.key.contains(".metadata.json") || file.key.starts_with('.') ||
           claims.files.contains(folder.Child(file.key));
  });
  std::vector<std::optional<std::string>> owners(files.size());
  ParallelFor(files.size(), ReadersFor(state), [&](size_t i) {
    try {
      owners[i] = Metadata::Read(state.store, folder.Child(files[i].key).ToString())->uuid;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kRetryable || error.error_class().starts_with("STORAGE_"))
        throw;
      // One that a writer has not finished is an orphan; one that we refuse may be anybody's.
      if (error.kind() == ErrorKind::kRefused) owners[i] = "";
    }
  });
  const Json& log = table.json["metadata-log"];
  const Instant replaced =
      FromMillis(log.empty() ? table.json.at("last-updated-ms") : log[0].at("timestamp-ms"));
  const Instant limit =
      std::min(cutoff, state.clock.Now() - state.binding->metadata_min_age().value_or(Duration(0)));
  const auto oldest =
      MetadataNumber(log.empty() ? table.file : log[0].at("metadata-file").get<std::string>());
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

}  // namespace

HiddenNames HiddenNamesOf(const Metadata& table) {
  HiddenNames names{.owns_iceberg_metadata = true};
  for (const PartitionField& field : table.specs | std::views::values | std::views::join)
    names.visible_prefixes.push_back(field.name + "=");
  return names;
}

FileLedger ReadLedger(const State& state, Reach& reach, Instant cutoff, LedgerScope scope) {
  const Metadata& table = *state.table;
  const Retention retention = Retention::Decide(table, cutoff, state.clock.Now());
  FileLedger ledger{.expiring_versions = std::ssize(retention.expired)};
  if (BoolProperty(table.properties, "gc.enabled") == false) {
    ledger.refusal =
        Refused("ICEBERG_GC_DISABLED",
                "gc.enabled is false, so its files may belong to others and none may be deleted: "
                "expired rows stay in storage. Set it to true if they are the table's alone.");
    return ledger;
  }
  const Location root = state.store.Canonical(ToLocation(table.location));
  if (scope == LedgerScope::kSinceLastVacuum && table.snapshots.size() <= 1 &&
      ReadJournal(state, root).empty())
    return ledger;

  Claims claims = ClaimAll(state, reach, retention, cutoff, ledger.remarks);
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
    if (key && !(entry == kPastRetention && IsIn(file, own_folders) && is_out_of_sight(*key))) {
      ledger.files.emplace(*key, entry);
    } else if (entry != kPastRetention) {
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
  if (scope == LedgerScope::kAllHistory)
    ledger.imported.append_range(ReadJournal(state, root, kImportedName) |
                                 std::views::transform(ToLocation));
  return ledger;
}

void CommitExpiry(State& state, Reach& reach, Instant cutoff) {
  state.Commit([&, rules = state.rules_version()]() -> std::optional<Updates> {
    state.RequireRules(rules);
    const Metadata& table = *state.table;
    const Retention retention = Retention::Decide(table, cutoff, state.clock.Now());
    Updates updates{.forget_files_until = ForgetFilesUntil(state, retention, cutoff)};
    // One id in each update, which is all that some servers take.
    for (const int64_t id : retention.expired)
      updates.list.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", Json::array({id})}});
    for (const std::string& name : retention.expired_refs)
      updates.list.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});

    for (const std::string list : kStatisticsLists) {
      for (const Json& file : table.json[list]) {
        if (IsGone(file.at("snapshot-id"), table, retention))
          updates.list.push_back(
              {{"action", "remove-" + list}, {"snapshot-id", file["snapshot-id"]}});
      }
    }
    if (updates.list.empty()) return std::nullopt;
    const auto own_folders = OwnFolders(state);
    std::vector<std::string> remarks;
    const Claims claims = ClaimAll(state, reach, retention, cutoff, remarks);
    std::set<std::string> due;
    std::set<std::string> imported;
    for (const auto& [file, entry] : claims.files) {
      if (entry == kPastRetention)
        (file.RelativeTo(claims.root) || IsIn(file, own_folders) ? due : imported)
            .insert(file.ToString());
    }
    RememberImported(state, claims.root, std::move(imported));
    WriteOwnFileIfAllowed(state.store, OwnFile(claims.root, kJournalName),
                          {{"table", table.uuid}, {"files", std::move(due)}});
    return updates;
  });
}

void ForgetExpiry(const State& state, const std::function<bool(const Location&)>& was_planned) {
  const Location root = state.store.Canonical(ToLocation(state.table->location));
  std::vector<std::string> files = ReadJournal(state, root);
  if (std::erase_if(files,
                    [&](const std::string& path) { return was_planned(ToLocation(path)); }) == 0)
    return;
  WriteOwnFile(state.store, OwnFile(root, kJournalName),
               {{"table", state.table->uuid}, {"files", files}});
}

std::vector<std::string> ReadNeededFiles(const State& state, Reach& reach) {
  MetadataPtr table = state.table;
  const auto read = [&] {
    Claims claims(state, *table);
    std::set<std::string> visited;
    reach.Visit(
        *table, table->snapshots | std::views::keys | std::ranges::to<std::vector>(),
        Reach::IfMissing::kFail, visited,
        [&](const std::string& path, Reach::Kind /*kind*/) { claims.Add(path, {Claim::kLive}); });
    ClaimMetadata(
        state, *table, [](int64_t /*snapshot*/) { return LedgerEntry{Claim::kLive}; }, std::nullopt,
        claims);
    std::vector<std::string> needed;
    for (const Location& file : claims.files | std::views::keys)
      needed.emplace_back(file.RelativeTo(claims.root).value_or(file.ToString()));
    return needed;
  };
  // Another vacuum may be ahead of us.
  return RetryIfMissing(read, [&] { table = state.LoadNewest(); });
}

}  // namespace lakesweep::iceberg
