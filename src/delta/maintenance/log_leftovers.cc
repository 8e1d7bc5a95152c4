#include "delta/maintenance/log_leftovers.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "delta/log/checkpoint_reader.h"
#include "storage/markers.h"

namespace lakesweep::delta {
namespace {

std::vector<ObjectInfo> ListBelow(const DeltaLog& log, std::string_view folder,
                                  bool with_versions) {
  auto files = log.store.ListFolder(
      log.root().Child(kLogFolder).Child(folder),
      {.enter = [](std::string_view) { return true; }, .with_versions = with_versions});
  std::erase_if(files, [](const ObjectInfo& file) {
    return file.kind != ObjectKind::kFile || IsMarker(file.key.substr(file.key.rfind('/') + 1));
  });
  for (ObjectInfo& file : files) file.key = Format("{}/{}", folder, file.key);
  return files;
}

// As in `00….json#1`, `.00….json.<uuid>.tmp`, `_commit_<uuid>.json.tmp` and `.tmp/<uuid>`.
bool IsTemporary(std::string_view key) {
  constexpr int kVersionDigits = 20;
  const auto is_digit = [](char c, bool /*wanted*/) { return IsDigit(c); };
  const auto is_temporary = [](auto word) {
    return IsAmong(std::string_view(word), "tmp temp temporary");
  };
  const auto are_alike = [](unsigned char a, unsigned char b) {
    return (std::isalpha(a) != 0) == (std::isalpha(b) != 0);
  };
  // With another ending, such as `.bak`, it is someone's copy.
  const bool is_versioned =
      IsAmong(key.substr(key.rfind('.') + 1), "json parquet crc") &&
      !std::ranges::search_n(key.substr(0, key.find('/')), kVersionDigits, true, is_digit).empty();
  return is_versioned || key.contains('#') ||
         std::ranges::any_of(key | std::views::chunk_by(are_alike), is_temporary);
}

}  // namespace

std::vector<Leftover> ListLeftovers(const DeltaLog& log, const LogListing& listing,
                                    bool with_versions) {
  using std::chrono::days;
  std::vector<Leftover> leftovers;
  const auto add = [&](ObjectInfo file) {
    std::optional<Instant> due;
    if (IsTemporary(file.key) || file.key.starts_with(kStagedFolder))
      due = file.modified + std::max<Duration>(log.config().LogRetention(), days(1));
    if (IsAbandonedPut(file.key)) due = std::chrono::floor<days>(file.modified) + days(2);
    leftovers.push_back({std::move(file), due});
  };
  for (const ObjectInfo& entry : listing.others) {
    // The last is Databricks' record of the files that COPY INTO has loaded.
    if (entry.key == kSidecarFolder ||
        IsAmong(entry.key, "_last_checkpoint _last_vacuum_info _copy_into_log"))
      continue;
    if (entry.kind == ObjectKind::kFile && !IsMarker(entry.key)) add(entry);
    if (entry.kind == ObjectKind::kFolder)
      std::ranges::for_each(ListBelow(log, entry.key, with_versions), add);
  }
  return leftovers;
}

std::optional<int64_t> StagedVersion(const ObjectInfo& leftover) {
  if (!leftover.key.starts_with(Format("{}/", kStagedFolder))) return std::nullopt;
  return LeadingVersion(std::string_view(leftover.key).substr(kStagedFolder.size() + 1));
}

std::vector<ObjectInfo> ListUnusedSidecars(const DeltaLog& log, const LogListing& listing,
                                           int64_t version, bool with_versions) try {
  if (!std::ranges::contains(listing.others, kSidecarFolder, &ObjectInfo::key)) return {};
  std::vector<ObjectInfo> sidecars = ListBelow(log, kSidecarFolder, with_versions);
  std::set<std::string> used;
  for (const LogFile& file : listing.files) {
    if (file.kind != LogFile::Kind::kCheckpoint || file.version < version) continue;
    if (file.object.size == 0 || file.object.deleted || sidecars.empty()) continue;
    for (const Location& sidecar : ReadSidecarNames(log.store, log.root(), file.object))
      used.insert(Format("{}/{}", kSidecarFolder, sidecar.name()));
  }
  std::erase_if(sidecars, [&](const ObjectInfo& file) { return used.contains(file.key); });
  return sidecars;
} catch (const Error& error) {
  // An undamaged copy of that checkpoint may use any sidecar, so none counts as unused.
  if (error.kind() != ErrorKind::kDamaged) throw;
  return {};
}

}  // namespace lakesweep::delta
