#include "ingest/source_listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/json.h"
#include "base/parallel.h"
#include "base/text.h"
#include "table/conventions.h"
#include "table/table_boundary.h"

namespace lakesweep::ingest {
namespace {

// fnmatch does not know Hadoop's `{a,b}`.
bool MatchesGlob(const std::string& glob, const std::string& name) {
  const size_t close = glob.find('}');
  const size_t open = glob.rfind('{', close);
  if (close == std::string::npos || open == std::string::npos)
    return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  return std::ranges::any_of(
      Split(std::string_view(glob).substr(open + 1, close - open - 1), ','),
      [&](std::string_view choice) {
        return MatchesGlob(Format("{}{}{}", glob.substr(0, open), choice, glob.substr(close + 1)),
                           name);
      });
}

}  // namespace

bool IsIgnoredName(std::string_view name) {
  if (name.starts_with('.') || (name.starts_with('_') && !name.contains('='))) return true;
  return std::ranges::any_of(std::array{"._COPYING_", ".tmp", ".part", ".filepart", ".crdownload"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

bool FileFilter::Accepts(std::string_view key) const {
  const std::string_view name = key.substr(key.rfind('/') + 1);
  return (recursive || name == key) && !IsIgnoredName(name) &&
         (!glob || MatchesGlob(*glob, std::string(name)));
}

SourceListing ListSource(ObjectStore& store, const Location& source, const FileFilter& filter,
                         int threads) {
  SourceListing listing;
  ListOptions options{.with_tags = true};
  if (filter.recursive) options.enter = [](std::string_view name) { return !IsIgnoredName(name); };
  std::vector<std::string> folders;
  const auto note = [&](ObjectInfo entry) {
    const std::string_view name = std::string_view(entry.key).substr(entry.key.rfind('/') + 1);
    if (IsTableMarker(name) || IsIcebergMetadataName(name)) listing.managed_folder = entry.key;
    if (entry.kind == ObjectKind::kFile && filter.Accepts(entry.key))
      listing.files.push_back(std::move(entry));
  };
  if (store.traits(source).is_remote) {
    store.List(source, options, note);
    return listing;
  }
  // A file system is asked about each file in turn, so its folders are listed side by side.
  store.List(source, {.with_tags = true}, [&](ObjectInfo entry) {
    if (entry.kind == ObjectKind::kFolder && options.enter && options.enter(entry.key))
      folders.push_back(entry.key);
    note(std::move(entry));
  });
  std::mutex noting;
  ParallelFor(folders.size(), threads, [&](size_t i) {
    std::vector<ObjectInfo> entries;
    store.List(source.Child(folders[i]), options, [&](ObjectInfo entry) {
      entry.key.insert(0, folders[i] + "/");
      entries.push_back(std::move(entry));
    });
    const std::scoped_lock lock(noting);
    for (ObjectInfo& entry : entries) note(std::move(entry));
  });
  return listing;
}

std::string EncodeFilter(const FileFilter& filter) {
  return DumpJson({{"glob", OrNull(filter.glob)}, {"recursive", filter.recursive}});
}

}  // namespace lakesweep::ingest
