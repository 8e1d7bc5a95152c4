#include "delta/log/log_listing.h"

#include <algorithm>

#include <simdjson.h>

#include "base/text.h"

namespace lakesweep::delta {
namespace {

constexpr size_t kVersionDigits = 20;
// Low enough that adding to a version cannot overflow.
constexpr int64_t kMaxVersion = int64_t{1} << 62;

std::optional<LogFile::Kind> KindOf(const std::vector<std::string_view>& words) {
  using enum LogFile::Kind;
  const std::string_view ending = words.back();
  if (words.size() == 2 && ending == "json") return kCommit;
  if (words.size() == 2 && ending == "crc") return kChecksum;
  if (words.size() == 4 && words[2] == "compacted" && ending == "json") return kCompacted;
  if (words.size() < 3 || words.size() > 5 || words[1] != "checkpoint") return std::nullopt;
  if (ending == "parquet" || (ending == "json" && words.size() == 4)) return kCheckpoint;
  return std::nullopt;
}

}  // namespace

int64_t LogListing::newest_version() const {
  return std::max(commits.empty() ? -1 : commits.rbegin()->first,
                  checkpoints.empty() ? -1 : checkpoints.rbegin()->first);
}

LogListing ListLog(ObjectStore& store, const Location& root, int64_t first_version,
                   bool with_versions) {
  LogListing listing;
  // By version and number of parts.
  std::map<std::pair<int64_t, size_t>, std::vector<ObjectInfo>> multi_part;
  const std::string after = first_version > 0 ? Format("{:020}", first_version) : "";
  for (ObjectInfo& object : store.ListFolder(
           root.Child(kLogFolder), {.start_after = after, .with_versions = with_versions})) {
    const auto words = Split(object.key, '.');
    const int64_t version =
        object.kind == ObjectKind::kFolder ? -1 : LeadingVersion(object.key).value_or(-1);
    const auto kind = version < 0 ? std::nullopt : KindOf(words);
    if (!kind) {
      const bool is_companion = object.key.starts_with('.') && object.key.ends_with(".crc");
      if (!is_companion) listing.others.push_back(std::move(object));
      continue;
    }
    if (kind == LogFile::Kind::kCommit && !object.deleted) listing.commits[version] = object;
    // An empty checkpoint is one that its writer never finished.
    if (kind == LogFile::Kind::kCheckpoint && object.size > 0 && !object.deleted) {
      if (words.size() < 5) listing.checkpoints[version] = {object};
      const size_t parts = words.size() == 5 ? ParseNumber<size_t>(words[3]).value_or(0) : 0;
      const size_t part = ParseNumber<size_t>(words[2]).value_or(0);
      if (part >= 1 && part <= parts) multi_part[{version, parts}].push_back(object);
    }
    listing.files.push_back({*kind, version, std::move(object)});
  }
  for (auto& [key, parts] : multi_part) {
    if (parts.size() == key.second) listing.checkpoints.try_emplace(key.first, std::move(parts));
  }
  return listing;
}

std::optional<int64_t> LeadingVersion(std::string_view name) {
  if (name.find('.') != kVersionDigits) return std::nullopt;
  const auto version = ParseNumber<int64_t>(name.substr(0, kVersionDigits));
  return version >= 0 && version <= kMaxVersion ? version : std::nullopt;
}

Location CommitFile(const Location& root, int64_t version) {
  return root.Child(Format("{}/{:020}.json", kLogFolder, version));
}

Location ChecksumFile(const Location& root, int64_t version) {
  return root.Child(Format("{}/{:020}.crc", kLogFolder, version));
}

Location ClassicCheckpointFile(const Location& root, int64_t version) {
  return root.Child(Format("{}/{:020}.checkpoint.parquet", kLogFolder, version));
}

std::optional<int64_t> ReadVersionHint(ObjectStore& store, const Location& root,
                                       std::string_view name, std::string_view key) {
  constexpr int64_t kMaxHintBytes = 256 << 20;
  const auto text = store.ReadIfExists(root.Child(kLogFolder).Child(name), kMaxHintBytes);
  simdjson::dom::parser parser;
  int64_t version = 0;
  if (!text || parser.parse(*text)[key].get(version) != simdjson::SUCCESS) return std::nullopt;
  return version >= 0 && version <= kMaxVersion ? std::optional(version) : std::nullopt;
}

}  // namespace lakesweep::delta
